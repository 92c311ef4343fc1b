/* { dg-options "-Ofast" } */
volatile float x = 1e20f, y = 1;
int main (void) { float a = x, b = y; __builtin_printf ("%g\n", (a + b) - a); }
