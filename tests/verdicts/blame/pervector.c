int main (void)
{
  int a[64], t = 0;
#pragma acc parallel loop gang num_gangs (4) firstprivate (t) copyout (a)
  for (int i = 0; i < 64; i++) a[i] = t += i;
  return a[63] != 2016;
}
