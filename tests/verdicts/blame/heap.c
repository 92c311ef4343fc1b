int main (void) { int *volatile p = __builtin_malloc (8); __builtin_printf ("%d\n", p[1]); }
