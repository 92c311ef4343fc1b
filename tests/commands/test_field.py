"""Inputs from other compilers, and as people have them."""

from interestingness.compilers import ptxas
from interestingness.core import scratch
from interestingness.core.case import Case, Language
from interestingness.device import standin
from reducer.passes.fortran import tidy
from reducer.passes.settings import list_simpler
from tests.commands.running import KERNEL, call, check, write

DEBUG_KERNEL = KERNEL.partition("\n")[2].replace("sm_70", "sm_70, debug") + ".section .debug_info { }\n"


def test_ptx_for_debugging_is_not_taken_for_a_crash_because_it_may_not_be_optimised(folder):
    verdict = check(folder, write(folder, "k.ptx", DEBUG_KERNEL), "--test", "grep -q neg")
    assert (verdict["kind"], verdict["checks"][0]) == ("custom", "the PTX compiles")


def test_a_flag_that_the_test_and_the_user_both_give_is_kept_once():
    case = Case("t.c", "", Language.C, ("-O2", "-fopenmp", "-O1", "-O2"))
    assert next(list_simpler(case)).flags == ("-fopenmp", "-O1", "-O2")


def test_renaming_keeps_the_types_that_an_implicit_statement_gives():
    source = "      IMPLICIT INTEGER (X-Z)\n      REAL LONG\n      Z = 4\n      LONG = Z / 3\n      END\n"
    words = tidy.rename(Case("t.f", source, Language.FORTRAN)).lower().split()
    assert " ".join(words) == "implicit integer (x-z) real a z = 4 a = z / 3 end"


def test_without_a_home_the_stand_in_is_built_once_a_run(folder, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / write(folder, "a file", "")))
    with scratch.session(), scratch.folder() as first, scratch.folder() as second:
        assert standin.environment_for(5, {}, first, set()) == standin.environment_for(5, {}, second, set())


def test_a_failure_that_comes_from_the_files_name_is_said_to(folder):
    """GCC escapes the quote in `.file`, which NVIDIA's compiler cannot read."""
    name = write(folder, 'a"b.c', "int main (void) { return 0; }\n")
    finished = call(folder, name, "--kind", "invalid-ptx", "--time-limit", "0.01s", "--", "-g")
    assert finished.returncode == 3
    assert "may come from the file's name" in finished.stderr


def test_nvdisasm_is_found_beside_ptxas(folder, monkeypatch):
    (folder / "nvdisasm").touch(0o755)
    monkeypatch.setattr(ptxas, "find_ptxas", lambda: ptxas.Ptxas(str(folder / "ptxas"), "13.0"))
    assert ptxas.find_nvdisasm() == str(folder / "nvdisasm")
