int main (void)
{
  int n = 0;
#pragma omp target parallel map (n)
  {
#pragma omp atomic
    n++;
  }
  return n != 1;
}
