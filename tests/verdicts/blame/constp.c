static int known (int x) { return __builtin_constant_p (x); }
int main (void) { int s = 0; for (int i = 0; i < 2; i++) s += known (i); return s; }
