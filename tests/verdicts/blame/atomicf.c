int main (void)
{
  float s = 0;
#pragma acc parallel loop gang vector copy (s)
  for (int i = 1; i < 300; i++)
#pragma acc atomic
    s += 1.f / i;
  __builtin_printf ("%a\n", s);
}
