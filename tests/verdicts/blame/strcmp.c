char a[] = "a", b[] = "z";
int main (void) { __builtin_printf ("%d\n", __builtin_strcmp (a, b)); }
