volatile double zero;
int main (void) { double x = zero / zero; return !__builtin_signbit (x); }
