import subprocess
from itertools import chain

from interestingness.core import scratch
from interestingness.core.case import Case, Language
from reducer.engine.edit import Subject, apply
from reducer.engine.size import _TOKEN
from reducer.passes.c import SCHEDULE

C, CXX = Language.C, Language.CXX
_ERRORS = {
    C: ["-Werror=implicit-int", "-Werror=implicit-function-declaration", "-Werror=int-conversion"],
    CXX: [],
}


def gcc(text, language, *flags):
    command = ["gcc" if language is C else "g++", "-x", language, "-foffload=disable", *flags, "-"]
    return subprocess.run(command, input=text, text=True, capture_output=True, check=False)


def errors(text, language=C, *flags):
    """What the host compiler has against it."""
    strict = ("-fsyntax-only", "-fopenmp", "-fopenacc", "-Werror=return-type", *_ERRORS[language], *flags)
    result = gcc(text, language, *strict)
    return result.stderr if result.returncode else ""


def output_of(text, language=C):
    with scratch.folder() as folder:
        built = gcc(text, language, "-w", "-o", str(folder / "a.out"))
        assert built.returncode == 0, built.stderr
        return subprocess.run([folder / "a.out"], text=True, capture_output=True, check=False).stdout


def subject_of(text, language=C, runs=True):
    return Subject(Case("test.c", text, language), runs, observe=lambda probed: output_of(probed, language))


def spaced(text):
    """Its tokens, with a line break only round each preprocessor line."""
    lines = (line.strip() for line in text.splitlines())
    marked = " ".join(f"@ {line} @" if line.startswith("#") else line for line in lines)
    return " ".join(_TOKEN.findall(marked))


def results(name, text, language=C, runs=True):
    """The texts that the pass of this name proposes, as the schedule runs it."""
    listed = next(each for each in chain(*SCHEDULE) if each.__name__ == name)
    return [apply(text, edit) for edit in listed(subject_of(text, language, runs))]


def check(name, text, *expected, language=C, runs=True):
    """The pass proposes just these texts, in this order, and they compile."""
    found = results(name, text, language, runs)
    assert list(map(spaced, found)) == list(map(spaced, expected)), "\n".join(map(spaced, found))
    assert not [message for each in found if (message := errors(each, language))]


def check_first(name, text, expected, language=C, runs=True):
    found = results(name, text, language, runs)[0]
    assert spaced(found) == spaced(expected), found
    assert not errors(found, language)
