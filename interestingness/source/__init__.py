"""The one model of C, C++ and Fortran and of their directives, under both verdicts and passes."""
