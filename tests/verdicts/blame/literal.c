__attribute__ ((noipa)) int same (const char *a, const char *b) { return a == b; }
int main (void) { __builtin_printf ("%d\n", same (&"xhello"[1], "hello")); }
