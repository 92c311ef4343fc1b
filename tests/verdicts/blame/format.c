volatile double x = 1.5;
int main (void) { __builtin_printf ("%d %d\n", x, 7); }
