int main (void)
{
  int a[65] = { 1 };
#pragma omp target simd map (a)
  for (int i = 1; i < 65; i++) a[i] = a[i - 1] + 1;
  return a[64] != 65;
}
