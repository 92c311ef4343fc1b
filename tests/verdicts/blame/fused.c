volatile float x = 1.000244140625f, y = -1;
int main (void) { float a = x; if (a * a + y != 0.00048828125f) __builtin_abort (); }
