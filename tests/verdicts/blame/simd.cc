template <class T> T sum ()
{
  T s = 0;
#pragma omp target simd reduction (+: s) map (s)
  for (int i = 1; i < 500; i++) s += T (1) / i;
  return s;
}
int main ()
{
  float s = 0;
  for (int i = 1; i < 500; i++) s += 1.f / i;
  return sum<float> () != s;
}
