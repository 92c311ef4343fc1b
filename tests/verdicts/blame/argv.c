int main (int n, char **v) { __builtin_printf ("%d %s\n", n, v[0]); }
