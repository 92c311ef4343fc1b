int main (void)
{
  int a[8] = { 0 };
#pragma acc parallel loop copyin (a)
  for (int i = 0; i < 8; i++) a[i] = i;
  return a[7] != 7;
}
