__attribute__ ((noipa)) int grows (int x) { return x + 1 > x; }
int main (void) { return grows (2147483647); }
