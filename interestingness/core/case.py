"""A test and all that is needed to build and run it."""

from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path


class Language(StrEnum):
    C = "c"
    CXX = "c++"
    FORTRAN = "fortran"
    PTX = "ptx"


class Model(StrEnum):
    PLAIN = "plain"
    OPENACC = "openacc"
    OPENMP = "openmp"


@dataclass(frozen=True)
class Case:
    """A value: picklable, hashable, and cheap to copy with another text."""

    name: str
    """The file name without its folder.  Its suffix is the user's, so it tells Fortran's form."""
    text: str
    """PTX carries its launch in a `// launch:` line.  Source may still hold `dg-` comments, but the
    fields below are what counts."""
    language: Language
    flags: tuple[str, ...] = ()
    folder: str = ""
    """Where the input lies, for its relative includes."""
    extra_sources: tuple[tuple[str, str], ...] = ()
    """Name and text of each further file that is compiled with it."""
    environment: tuple[tuple[str, str], ...] = ()
    action: str = "run"
    """How far the test goes, in the words of `dg-do`: compile, assemble, link or run."""
    output_pattern: str | None = None
    """`dg-output`, as a Tcl regular expression."""
    should_fail: bool = False
    scans: tuple[tuple[str, ...], ...] = ()
    """The words of each `dg-final` scan that applies."""

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix

    @property
    def model(self) -> Model:
        if "-fopenacc" in self.flags:
            return Model.OPENACC
        return Model.OPENMP if "-fopenmp" in self.flags else Model.PLAIN

    def with_text(self, text: str) -> "Case":
        return replace(self, text=text)
