__attribute__ ((noipa)) void set (int *p) { *p = 2; }
int main (void) { const int x = 1; set ((int *) &x); __builtin_printf ("%d\n", *(volatile int *) &x + x); }
