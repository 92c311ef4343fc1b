/* Put before a program to print which statements it runs and which numbers it computes.
   Each probe reports its first visits, and later the first value that differs from all before.  */
static unsigned probe_visits[PROBE_COUNT];
static unsigned long long probe_first[PROBE_COUNT];
static char probe_varies[PROBE_COUNT];

static void
probe_note (int id, int bits, unsigned long long value)
{
  int is_news = 0;
  if (!probe_visits[id])
    probe_first[id] = value;
  else if (value != probe_first[id] && !probe_varies[id])
    is_news = probe_varies[id] = 1;
  if (probe_visits[id] < PROBE_VISITS)
    probe_visits[id]++;
  else if (!is_news)
    return;
  __builtin_printf ("\n@probe %d %d %llu\n", id, bits, value);
}

#define PROBE_STATEMENT(id) probe_note (id, 0, 0);
#ifdef __cplusplus
#define PROBE_AUTO auto
#else
#define PROBE_AUTO __auto_type
#endif
/* The width is negative for a signed type.  */
#define PROBE_INTEGER(id, ...) \
  ({ PROBE_AUTO probe_value = +(__VA_ARGS__); \
     probe_note (id, (int) sizeof probe_value * ((__typeof__ (probe_value)) -1 < 1 ? -8 : 8), probe_value); \
     probe_value; })
/* The width is in bytes, which tells it from an integer's, and the value is that of a double's bits.  */
#define PROBE_FLOATING(id, ...) \
  ({ PROBE_AUTO probe_value = +(__VA_ARGS__); \
     union { double real; unsigned long long bits; } probe_pun = { (double) probe_value }; \
     probe_note (id, sizeof probe_value == 4 ? 4 : 8, probe_pun.bits); \
     probe_value; })
