/* The source of gcc.ptx (GCC 12, -O2), to which a kernel that calls `run` was added.  */
unsigned table[4] = {0x8000, 2, 3, 4};
struct pair { int count; short step; };

__attribute__ ((noipa)) unsigned
sum (unsigned x, struct pair *p, int unused)
{
  unsigned total = 0;
  for (int i = 0; i < p->count; i++)
    total += (short) -(x + i * p->step) + table[i & 3] / 3;
  return total;
}

__attribute__ ((noipa)) unsigned never (unsigned x) { return x * x; }

unsigned
run (void)
{
  volatile unsigned x = table[0];
  struct pair p = {x >> 13, 1};
  unsigned total = sum (x - 2, &p, 0);
  return total == 5 ? never (total) : total * 31 + 7;
}
