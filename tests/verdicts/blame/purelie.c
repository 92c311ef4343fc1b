int n;
__attribute__ ((const, noinline)) int next (void) { return ++n; }
int main (void) { int a = next (); int b = next (); __builtin_printf ("%d %d\n", a + b, n); }
