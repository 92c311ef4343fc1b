__attribute__ ((noipa)) int below (void *a, void *b) { return (unsigned long) a < (unsigned long) b; }
int g;
int main (void) { int a, b; __builtin_printf ("%d %d\n", below (&a, &b), below (&a, &g)); }
