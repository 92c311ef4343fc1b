"""The smallest programs that need the device.  Each exits with 0 if its kernel ran."""

from interestingness.core.case import Case, Language, Model

PLAIN = Case("sample.c", "int main (void) { return 0; }\n", Language.C)

_REGIONS = {Model.OPENACC: ("acc", "parallel", "copy (x)"), Model.OPENMP: ("omp", "target", "map (x)")}
_IN_C = "int main (void) {{\nint x = 1;\n#pragma {0} {1} {2}\nx = 0;\nreturn x; }}\n"
_IN_FORTRAN = "integer :: x\nx = 1\n!${0} {1} {2}\nx = 0\n!${0} end {1}\nif (x /= 0) stop 1\nend\n"
_NAMES = {Language.C: "sample.c", Language.CXX: "sample.cc", Language.FORTRAN: "sample.f90"}


def make_offloading(language: Language, model: Model) -> Case:
    form = _IN_FORTRAN if language is Language.FORTRAN else _IN_C
    return Case(_NAMES[language], form.format(*_REGIONS[model]), language, (f"-f{model}",))
