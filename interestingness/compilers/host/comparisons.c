/* Linked into a build with -fsanitize-coverage=trace-cmp.  It sums a hash of the operands of each
   comparison that the program makes, and notes the sum at exit.  The order of threads does not change
   a sum.  It includes no header, as the host may have none.  */

extern int atoi (const char *), dprintf (int, const char *, ...);
extern char *getenv (const char *);

typedef __UINT64_TYPE__ word;

static word sum;

static void
add (word left, word right)
{
  word hash = (left * 0x9e3779b97f4a7c15u ^ right) * 0xbf58476d1ce4e5b9u;
  __atomic_fetch_add (&sum, hash ^ hash >> 31, __ATOMIC_RELAXED);
}

#define COMPARE(name, type) \
  void __sanitizer_cov_trace_##name (type left, type right) \
  { \
    union { word bits; type value; } a = { 0 }, b = { 0 }; \
    a.value = left, b.value = right; \
    add (a.bits, b.bits); \
  }

COMPARE (cmp1, __UINT8_TYPE__)
COMPARE (cmp2, __UINT16_TYPE__)
COMPARE (cmp4, __UINT32_TYPE__)
COMPARE (cmp8, word)
COMPARE (const_cmp1, __UINT8_TYPE__)
COMPARE (const_cmp2, __UINT16_TYPE__)
COMPARE (const_cmp4, __UINT32_TYPE__)
COMPARE (const_cmp8, word)
COMPARE (cmpf, float)
COMPARE (cmpd, double)

void
__sanitizer_cov_trace_switch (word value, const void *cases)
{
  add (value, 0);
}

__attribute__ ((destructor (101))) static void
finish (void)
{
  dprintf (atoi (getenv ("REDUCE_NVPTX_NOTES") ?: "-1"), "comparisons %llx\n", (unsigned long long) sum);
}
