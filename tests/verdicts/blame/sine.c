volatile float x = 0.1f;
int main (void) { float s = 0; for (int i = 1; i < 30; i++) __builtin_printf ("%.9g\n", __builtin_tanf (x * i)); return s; }
