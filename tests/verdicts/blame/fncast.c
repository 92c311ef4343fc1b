static int one (int x) { return x; }
int (*volatile f) (int, int) = (int (*) (int, int)) one;
int main (void) { return f (3, 4) != 3; }
