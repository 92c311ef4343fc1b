int main (void)
{
  int n = 0, a[64];
#pragma acc parallel loop gang copy (n, a) num_gangs (4)
  for (int i = 0; i < 64; i++)
#pragma acc atomic capture
    a[i] = n++;
  return a[20] != 20;
}
