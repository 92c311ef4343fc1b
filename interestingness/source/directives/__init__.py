"""OpenACC and OpenMP directives in C, C++ and Fortran: their syntax, what they govern, and their misuse."""
