int a[4], i;
int main (void) { a[i] = i++ + i++; __builtin_printf ("%d %d %d\n", a[0], a[1], a[2]); }
