"""Programs whose truth is known (model-written and model-labelled), and what may not sway a verdict."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from interestingness.compilers.gcc.base import Toolchain
from interestingness.core.errors import NeedsGpu
from interestingness.inputs.loading import load
from interestingness.judging.verdict import judge, triage
from reducer.options import Options
from reducer.pipeline.reduction import equip
from tests.toolchain.cases import c

PROGRAMS = Path(__file__).with_name("blame")
PRODUCT = """\
__attribute__ ((noipa)) int square (int sum) { return sum * sum; }
int main (void) { int n = square (3) ; __builtin_printf ("%d\\n", n) ; return 0 ; }
"""


def examine(case, gpu=None):
    return triage(case, equip(case, Options(), gpu))


@pytest.fixture
def miscompiling(monkeypatch):
    """GCC writes `add` for `mul` in builds whose flags satisfy a condition."""

    def inject(is_wrong):
        build = Toolchain.build

        def build_wrongly(self, case, folder, timeout):
            built = build(self, case, folder, timeout)
            if not is_wrong(case):
                return built
            modules = built.image.split("\0")
            for index in built.own:
                modules[index] = re.sub(r"mul\.lo\.", "add.", modules[index])
            return replace(built, image="\0".join(modules))

        monkeypatch.setattr(Toolchain, "build", build_wrongly)

    return inject


@pytest.mark.parametrize(
    ("name", "kind", "blame", "why"),
    [
        ("alias.c", "wrong-code", "test", "-fno-strict-aliasing"),
        ("aliasacc.c", "wrong-code", "test", "-fno-strict-aliasing"),
        ("restr.c", "wrong-code", "test", "restrict"),
        ("restracc.c", "wrong-code", "test", "restrict"),
        ("alias.f90", "wrong-code", "test", "dummy arguments"),
        ("racedep.c", "wrong-code", "test", "race"),
        ("raceidx.c", "wrong-code", "test", "race"),
        ("racefn.c", "wrong-code", "test", "race"),
        ("qsort.c", "none", "unknown", "calls qsort"),
        ("isalpha.c", "none", "unknown", "isalpha"),
        ("envv.c", "none", "test", "getenv"),
        ("redtd.c", "none", "unknown", "no fixed order"),
        ("redimp.f90", "none", "unknown", "no fixed order"),
        ("redcont.f90", "none", "unknown", "no fixed order"),
        ("gangs.c", "none", "unknown", "each gang"),
        ("printomp.c", "none", "unknown", "each gang, team"),
        ("fast.c", "none", "unknown", "-fno-fast-math"),
        ("fused.c", "none", "test", "-ffp-contract=off"),
        ("format.c", "none", "test", "format"),
        ("strcmp.c", "none", "unknown", "on the host changes"),
        ("assumed.c", "wrong-code", "unknown", "-fno-tree-bit-ccp"),
        ("constp.c", "wrong-code", "unknown", "On the host too"),
    ],
)
def test_an_innocent_explanation_is_found(name, kind, blame, why):
    bug = examine(load(PROGRAMS / name))
    assert (bug.kind, bug.blame) == (kind, blame)
    assert why in bug.reasons[0]


def test_a_gpu_changes_no_explanation(buggy_gpu):
    found = [examine(load(PROGRAMS / name), buggy_gpu) for name in ("restr.c", "qsort.c")]
    assert [(bug.kind, bug.blame) for bug in found] == [("wrong-code", "test"), ("none", "unknown")]


def test_gcc_is_blamed_where_only_optimisation_goes_wrong_and_candidates_stay_so(miscompiling):
    miscompiling(lambda case: "-O0" not in case.flags or "always" in case.text)
    case = c(PRODUCT, "-O2")
    lab = equip(case, Options(), None)
    bug = triage(case, lab)
    assert (bug.kind, bug.blame) == ("wrong-code", "gcc")
    assert "stays wrong with" in bug.reasons[0] and "-fno-strict-aliasing" in bug.reasons[0]
    assert judge(case.with_text(PRODUCT.replace("(3)", "(4)")), replace(bug, strict=True), lab).interesting
    assert "does not optimise" in judge(case.with_text(PRODUCT + "int always;"), bug, lab).reason
    calling = 'int atoi (const char *); char digit[] = "3";\n' + PRODUCT.replace("(3)", "(atoi (digit))")
    assert not judge(case.with_text(calling), bug, lab).interesting


def test_a_library_call_does_not_excuse_what_only_optimisation_breaks(miscompiling):
    miscompiling(lambda case: "-O0" not in case.flags)
    text = "int (isalpha) (int); volatile int c = 'a';\n" + PRODUCT.replace("(3)", "(isalpha (c) ? 3 : 4)")
    assert examine(c(text, "-O2")).blame == "gcc"


def test_a_wrong_result_in_every_build_is_reduced_but_pinned_on_nobody(miscompiling):
    miscompiling(lambda case: True)
    bug = examine(c(PRODUCT, "-O2"))
    assert (bug.kind, bug.blame, bug.is_reducible) == ("wrong-code", "unknown", True)


def test_a_pointer_that_only_the_device_misaligns_is_not_blamed_on_gcc():
    text = """char bytes[16] __attribute__ ((aligned (8)));
__attribute__ ((noipa)) void put (int *p) { *p = 1; }
int main (void) { put ((int *) (bytes + (__builtin_printf ("%d", 10) & 1) * 2)); }
"""
    bug = examine(c(text, "-O2"))
    assert bug.blame == "unknown" and "UBSan traps on the device" in bug.reasons[0]


# Words that a pattern on the text would take for more than they are.
WORDS = [
    *("omp_is_initial_device", "acc_on_device (1)", "long double", "__nvptx__", "va_start (v, n)", "1.5"),
    *("declare variant", "reduction (+: sum)", "__builtin_nvptx_x", "_Float16", "fesetround", "restrict"),
]
NAMES = ["acc_sum", "omp_get_total", "real", "device_type", "metadirective", "ACC_MEM_SHARED", "kernel"]
GAPS = st.sampled_from([" ", "\n", "\t ", *(f" /* {w} */ " for w in WORDS), *(f" // {w}\n" for w in WORDS)])
SUBJECTS = [
    c((PROGRAMS / "comment.c").read_text().split("\n", 1)[1].split("/*")[0].replace("second", "sum"), "-O0"),
    c((PROGRAMS / "restr.c").read_text().replace(" f(", " sum(").replace("(f(", "(sum("), "-O2"),
    c((PROGRAMS / "strcmp.c").read_text().replace("a[]", "sum[]").replace("(a,", "(sum,"), "-O2"),
]


@cache
def describe(case):
    try:
        bug = examine(case)
    except NeedsGpu:
        return "passes"
    return bug.kind, bug.blame, bug.signature


@pytest.mark.parametrize("case", SUBJECTS, ids=["comment", "restrict", "library"])
@settings(max_examples=3)
@given(name=st.sampled_from(NAMES), gaps=st.lists(GAPS, min_size=12, max_size=12))
def test_comments_white_space_and_names_never_change_a_verdict(case, name, gaps):
    words = re.sub(r"\bsum\b", name, case.text).split(" ")
    text = "".join(word + gaps[index % len(gaps)] for index, word in enumerate(words))
    assert describe(case.with_text(f"{text}/* {' '.join(WORDS)} */\n")) == describe(case)
