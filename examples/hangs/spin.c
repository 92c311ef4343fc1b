/* { dg-options "-O2" } */
int __attribute__ ((noipa)) mix (int x) { return x * 3 + 1; }
int __attribute__ ((noipa)) negate (int x) { return (short) -x; }

int
main (void)
{
  int sum = mix (4) + negate (32768);
  while (mix (sum) > 0)
    continue;
  return 0;
}
