__attribute__ ((noipa)) void put (long *p) { *p = 1; }
__attribute__ ((noipa)) void see (char *p) {}
int main (void) { char a[3], b[9], c[3]; see (a); see (c); put ((long *) b); return b[0] != 1; }
