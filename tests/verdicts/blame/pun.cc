#pragma omp declare target
__attribute__ ((noinline)) int f (int &a, short &b) { a = 1; b = 0; return a; }
#pragma omp end declare target
int main (int n, char **)
{
  int r, x[1];
#pragma omp target map (from: r, x)
  r = f (x[0], *reinterpret_cast<short *> (x + n - 1));
  __builtin_printf ("%d\n", r);
}
