"""Programs are written on one line here, with `|` between their lines."""

import shutil

import pytest

from interestingness.core import process, scratch, text
from interestingness.core.case import Case, Language
from reducer.engine.edit import Subject, apply

needs_gfortran = pytest.mark.skipif(not shutil.which("gfortran"), reason="needs gfortran")


def fortran(program, name="a.f90", **fields):
    return Case(name, program.replace(" | ", "\n") + "\n", Language.FORTRAN, ("-fopenacc",), **fields)


def squeeze(program):
    return " | ".join(" ".join(line.split()) for line in program.splitlines() if line.strip())


def results(each, program, **fields):
    case = fortran(program)
    return [squeeze(apply(case.text, edit)) for edit in each(Subject(case, **fields))]


def gfortran(case, *options):
    """What the compiler says, and what the program prints if there is one."""
    with scratch.folder() as folder:
        text.write(folder / case.name, case.text)
        built = process.run(["gfortran", "-w", "-fwrapv", *options, case.name], folder, 60)
        assert built.succeeded, text.decode(built.errors) + case.text
        return text.decode(process.run(["./a.out"], folder, 60).output) if (folder / "a.out").exists() else ""


def observe(program):
    return gfortran(Case("probed.f90", program, Language.FORTRAN))
