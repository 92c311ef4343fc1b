int printf (const char *, ...);
int main (void) { return printf ("hello %d\n", 1) != 8; }
