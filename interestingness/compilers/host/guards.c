/* Linked into each guarded build for the host.  It notes what UBSan's checks and the golden checks see
   in an inherited file, a line each, and lets the program go on.  With these handlers the host
   needs no libubsan, and a build starts faster.  It includes no header, as the host may have none.  */

extern int atoi (const char *), dprintf (int, const char *, ...);
extern int setvbuf (void *, char *, int, __SIZE_TYPE__);
extern char *getenv (const char *);
extern void _exit (int), *stdout;

enum { UNBUFFERED = 2, SITES = 4096, WIDEST = 32 };

static int log_file, observing;

__attribute__ ((constructor (101))) static void
start (void)
{
  log_file = atoi (getenv ("REDUCE_NVPTX_NOTES") ?: "-1");
  observing = getenv ("REDUCE_NVPTX_OBSERVING") != 0;
  if (observing)
    setvbuf (stdout, 0, UNBUFFERED, 0);
}

#define NOTE(word) \
  do { static int noted; if (!noted) dprintf (log_file, "%s\n", word); noted = 1; } while (0)
#define GO_ON(check, word) void __ubsan_handle_##check (void) { NOTE (word); }
#define STOP(check, word) void __ubsan_handle_##check (void) { NOTE (word); __builtin_abort (); }

GO_ON (add_overflow, "signed-overflow")
GO_ON (sub_overflow, "signed-overflow")
GO_ON (mul_overflow, "signed-overflow")
GO_ON (negate_overflow, "signed-overflow")
GO_ON (divrem_overflow, "bad-division")
GO_ON (out_of_bounds, "out-of-bounds")
GO_ON (type_mismatch_v1, "bad-pointer")
GO_ON (pointer_overflow, "pointer-overflow")
GO_ON (vla_bound_not_positive, "bad-array-size")
GO_ON (float_cast_overflow, "float-cast-overflow")
GO_ON (load_invalid_value, "invalid-value")
GO_ON (nonnull_arg, "null-argument")
GO_ON (nonnull_return_v1, "null-argument")
GO_ON (invalid_builtin, "bad-builtin-argument")
STOP (builtin_unreachable, "unreachable")
STOP (missing_return, "missing-return")

struct shift { const char *file; unsigned line, column; const unsigned short *left_type; };

void
__ubsan_handle_shift_out_of_bounds (const struct shift *shift, unsigned long left, unsigned long count)
{
  if (count >= 1ul << (shift->left_type[1] >> 1))
    NOTE ("shift-count");
  else
    NOTE ("shift-base");
}

/* Note the first value at a golden check, and whether there is a second.  KIND is 's', 'u' or 'f' for
   a number, and 0 for anything else.  Returns whether the check is to fail.  */
int
reduce_nvptx_golden (int site, int kind, int size, const unsigned char *value, int differs)
{
  static struct { int values, differs; unsigned char first[WIDEST]; } sites[SITES];
  static char lock;
  if (!kind || size > WIDEST || site >= SITES)
    return differs;
  while (__atomic_test_and_set (&lock, __ATOMIC_ACQUIRE))
    ;
  if (sites[site].values == 0)
    {
      char digits[2 * WIDEST + 1] = "";
      for (int i = 0; i < 2 * size; i++)
	digits[i] = "0123456789abcdef"[(value[i / 2] >> (i % 2 ? 0 : 4)) & 15];
      dprintf (log_file, "golden %d %d %c %s\n", site, differs, kind, digits);
      __builtin_memcpy (sites[site].first, value, size);
      sites[site].values = 1;
      sites[site].differs = differs;
    }
  else if (sites[site].values == 1 && (differs || sites[site].differs)
	   && __builtin_memcmp (sites[site].first, value, size))
    {
      dprintf (log_file, "golden %d several\n", site);
      sites[site].values = 2;
      /* No constant can mend this check, and what follows a failed one may never end.  */
      if (!observing)
	_exit (1);
    }
  __atomic_clear (&lock, __ATOMIC_RELEASE);
  return 0;
}

/* Fortran passes the value as complex (16), which holds every number exactly.  Its check cannot fail
   afterwards, so one that has no room here ends the program.  */
void
reduce_nvptx_golden_ (const int *site, const unsigned char *value, const int *differs)
{
  if (reduce_nvptx_golden (*site, 'q', WIDEST, value, *differs) && !observing)
    _exit (1);
}
