int main (void)
{
  int r;
#pragma omp target map (from: r)
  {
    int s = 0, *p = &s;
#pragma omp loop bind (thread)
    for (int i = 0; i < 64; i++) *p += i;
    r = s;
  }
  return r != 2016;
}
