int a[8] __attribute__ ((aligned (16))) = { 0, 1, 2, 3, 4 };
__attribute__ ((noipa)) long get (int *p) { long v; __builtin_memcpy (&v, __builtin_assume_aligned (p, 16), 8); return v; }
int main (void) { return (int) get (a + 1) != 1; }
