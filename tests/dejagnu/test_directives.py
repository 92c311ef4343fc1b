import contextlib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from interestingness.core.case import Case, Language
from interestingness.core.errors import UserError
from interestingness.dejagnu import tcl
from interestingness.dejagnu.directives import strip_directives, with_header
from interestingness.inputs.probes import Harness
from interestingness.inputs.reading import read_test
from reducer.passes.settings import list_simpler

MAIN = "int main () { return 0; }\n"
ACC = "int main () {\n#pragma acc parallel\n;\n}\n"
LANGUAGES = {".c": Language.C, ".C": Language.CXX, ".f": Language.FORTRAN, ".f90": Language.FORTRAN}


def read(text, name="t.c", flags=(), folder=Path("/nowhere")):
    return read_test(Case(name, text, LANGUAGES[Path(name).suffix], flags), folder / name, Harness())


def load(*arguments, **options):
    return read(*arguments, **options).case


def comments(*directives):
    return "".join(f"/* {{ {directive} }} */\n" for directive in directives)


@pytest.mark.parametrize(
    ("text", "user", "expected"),
    [
        (MAIN, (), "-O2"),
        (MAIN, ("-O1",), "-O1"),
        (comments('dg-options ""') + MAIN, (), ""),
        (comments('dg-additional-options "-g"') + MAIN, (), "-O2 -g"),
        (comments("dg-options -Os", 'dg-options "-O1"', "dg-additional-options -g"), ("-O3",), "-O1 -g -O3"),
        (comments('dg-options "-O1"') + ACC, (), "-fopenacc -O1"),
        (ACC, ("-fno-openacc",), "-O2"),
        ("#include <omp.h>\n", (), "-O2 -fopenmp"),
        ("/* like #pragma omp */\n", (), "-O2"),
        (comments("dg-options -fopenmp-simd") + "#pragma omp simd\n", (), "-fopenmp-simd"),
        (ACC + "#if ACC_MEM_SHARED\n#endif\n", (), "-O2 -fopenacc -DACC_MEM_SHARED=0"),
        (ACC + "ACC_MEM_SHARED", ("-DACC_MEM_SHARED=1",), "-O2 -fopenacc -DACC_MEM_SHARED=1"),
        (comments('dg-skip-if "" { *-*-* } { "*" } { "-O0" }') + MAIN, (), "-O0"),
        (comments("dg-options -g", 'dg-skip-if "" { *-*-* } { "*" } { "-O2" }') + MAIN, (), "-O2 -g"),
        (comments("dg-options -g", 'dg-skip-if "" { *-*-* }') + MAIN, (), "-g"),
    ],
)
def test_flags(text, user, expected):
    assert load(text, flags=user).flags == tuple(expected.split())


@pytest.mark.parametrize(
    ("place", "levels"),
    [
        ("libgomp.oacc-c-c++-common", ["-O2"]),
        ("libgomp.fortran/examples-4", ["-O2"]),
        ("gcc.c-torture/execute", ["-O2"]),
        ("gcc.dg/torture", ["-O2"]),
        ("libgomp.c", []),
        ("gcc.dg", []),
    ],
)
def test_dg_options_does_not_replace_a_torture_level(place, levels):
    case = load(comments("dg-options -g") + MAIN, folder=Path("/nowhere", place))
    assert [flag for flag in case.flags if flag.startswith("-O")] == levels


def test_a_result_without_a_level_is_not_optimised_in_a_torture_suite():
    folder = Path("/nowhere/gcc.c-torture/execute")
    written = with_header(Case("t.c", MAIN, Language.C, ("-g",), str(folder)))
    assert load(written, folder=folder).flags == ("-O0", "-g")


@pytest.mark.parametrize(
    ("selector", "plain", "offloading"),
    [
        ("target nvptx*-*-*", True, False),
        ("target *-*-linux* *-*-gnu*", False, True),
        ("target openacc_nvidia_accel_selected", False, True),
        ("target { ! openacc_host_selected }", True, True),
        ("target { offload_target_nvptx && { ! { ia32 || c++ } } }", False, True),
        ("target { lp64 && { ! lp64 } }", False, False),
        ("target unheard_of", False, False),
        ("target { ! unheard_of }", False, False),
        ("target { unheard_of || c }", True, True),
        ('target { any-opts "-fopenacc" "-g" }', False, True),
        ('target { no-opts "-fopenacc" }', True, False),
    ],
)
def test_selectors(selector, plain, offloading):
    header = comments(f"dg-additional-options -DX {{ {selector} }}")
    assert ("-DX" in load(header + MAIN).flags, "-DX" in load(header + ACC).flags) == (plain, offloading)


@pytest.mark.parametrize(
    ("name", "text", "action"),
    [
        ("t.c", MAIN, "run"),
        ("t.c", "int domain (void);", "compile"),
        ("t.c", comments("dg-final { scan-assembler x }") + MAIN, "run"),
        ("t.c", comments("dg-final { scan-assembler x }") + "int f (); int main () { f (); }", "compile"),
        ("t.c", comments("dg-do link") + MAIN, "link"),
        ("t.c", comments("dg-do run { target nvptx-*-* }", "dg-do compile { target arm-*-* }"), "run"),
        ("t.f90", "integer :: function\nfunction = 1\nend\n", "run"),
        ("t.f90", "module m\ncontains\npure real(8) function f()\nend function\nend module\n", "compile"),
        ("t.f", "      SUBROUTINE S\n      END\n", "compile"),
        ("t.f", "      SUBROUTINE S\n      END\n      CALL S\n      END\n", "run"),
    ],
)
def test_action(name, text, action):
    assert load(text, name).action == action


@pytest.mark.parametrize(("own", "user"), [("", ("-x", "c++")), ("", ("-xc", "-xc++")), ("-x c++", ())])
def test_the_language_follows_x(own, user):
    text = comments(f'dg-options "{own}"', "dg-additional-options -DC { target c }") + MAIN
    case = load(text, flags=user)
    assert case.language is Language.CXX
    assert "-DC" not in case.flags
    assert all(load(with_header(each)).language is Language.CXX for each in (case, *list_simpler(case)))


def test_all_that_is_left_out_is_named():
    reading = read(
        comments(
            "dg-novel 1",
            'dg-warning "x"',
            "dg-line l",
            "dg-add-options feature",
            'dg-require-gadget ""',
            "dg-final { scan-assembler x { target { lp64 && keyword } } }",
            "dg-final { scan-assembler-dem x }",
            "dg-final { object-size text <= 4 }",
            "dg-final { cleanup-modules m }",
        )
    )
    assert reading.notes == (
        "Not checked or applied: dg-novel, dg-warning, scan-assembler-dem, object-size.",
        "Unknown, since the test lies outside GCC's suites: "
        "dg-add-options feature, keyword, dg-require-gadget.  What depends on it is left out.",
    )


def test_a_scan_for_one_offload_target_stays_so():
    scan = 'dg-final {{ only_for_offload_target {} scan-offload-tree-dump "x" "optimized" {} }}'.format
    others = scan("amdgcn-amdhsa", ""), scan("nvptx-none", "{ target ia32 }")
    case = load(comments(scan("nvptx-none", "{ target offload_target_nvptx }"), *others) + ACC)
    assert case.scans == (
        ("only_for_offload_target", "nvptx-none", "scan-offload-tree-dump", "x", "optimized"),
    )
    assert strip_directives(load(with_header(case))) == strip_directives(case)


def test_the_fields_of_a_run():
    case = load(
        comments(
            'dg-set-target-env-var OMP_PLACES "{6,7}:4"',
            r'dg-output "one(\n|\r\n)"',
            'dg-output "never" { target openacc_host_selected }',
            r'dg-output "\[0-9\]+"',
            'dg-shouldfail "" { openacc_nvidia_accel_selected }',
            'dg-final { scan-tree-dump-times {a\\[} 2 "gimple" { target lp64 } }',
            'dg-final { scan-assembler "x" { target ia32 } }',
            'dg-final { scan-assembler "known" { xfail *-*-* } }',
            "dg-final { cleanup-modules m }",
        )
        + ACC
    )
    assert case.environment == (("OMP_PLACES", "{6,7}:4"),)
    assert case.output_pattern == "one(\n|\r\n)[0-9]+"
    assert case.should_fail
    assert case.scans == (("scan-tree-dump-times", "a\\[", "2", "gimple"),)


def test_a_test_in_libgomp_gets_what_its_suite_gives(tmp_path):
    folder = tmp_path / "libgomp/testsuite/libgomp.oacc-c"
    folder.mkdir(parents=True)
    (tmp_path / "include").mkdir()
    (tmp_path / "include/gomp-constants.h").write_text("#if ACC_DEVICE_TYPE_nvidia\n#endif\n")
    (folder / "aux.c").write_text("#include <gomp-constants.h>\n")
    case = load(comments("dg-additional-sources aux.c"), folder=folder)
    assert case.flags == ("-O2", "-fopenacc", "-DACC_DEVICE_TYPE_nvidia=1", f"-I{tmp_path}/include")
    assert case.extra_sources == (("aux.c", "#include <gomp-constants.h>\n"),)
    assert case.action == "run"
    assert load(with_header(case), folder=folder).extra_sources == case.extra_sources


@pytest.mark.parametrize(
    ("place", "flags"), [("libgomp.c/appendix-a", ("-O2", "-fopenmp")), ("libgomp.bugs/today", ("-O2",))]
)
def test_only_the_folders_of_libgomps_suite_supply_flags_and_to_all_below_them(tmp_path, place, flags):
    (tmp_path / place).mkdir(parents=True)
    assert load("int main () {}\n", folder=tmp_path / place).flags == flags


def test_a_test_that_only_includes_another_is_judged_by_it(tmp_path):
    (tmp_path / "other.c").write_text('#include "other.c"\n' + ACC)
    case = load('#include "other.c"\n', folder=tmp_path)
    assert (case.flags, case.action) == (("-O2", "-fopenacc"), "run")


@pytest.mark.parametrize(
    ("directive", "message"),
    [
        ('dg-options "-O2', "line 1: dg-options: .* never closed"),
        ("dg-do dance", "dance"),
        ("dg-additional-sources missing.c", "cannot read /nowhere/missing.c"),
        ('dg-output "("', "not a Tcl regular expression"),
        ("dg-set-target-env-var X", "too few arguments"),
        (r'dg-options "-D\0"', "NUL"),
    ],
)
def test_a_bad_directive_is_named(directive, message):
    with pytest.raises(UserError, match=f"t.c: .*{message}"):
        load(comments(directive))


@pytest.mark.parametrize(
    ("directive", "body", "reason"),
    [
        ("dg-require-effective-target trampolines", MAIN, "it requires trampolines"),
        ("dg-require-effective-target trampolines", ACC, None),
        ("dg-require-effective-target alloca", ACC, None),
        ('dg-xfail-run-if "" { nvptx-*-* } { "-O2" }', MAIN, "its dg-xfail-run-if applies"),
        ('dg-xfail-run-if "" { nvptx-*-* } { "-O0" }', MAIN, None),
        ("dg-do run { xfail *-*-* }", MAIN, "its dg-do has an xfail"),
        ('dg-require-fork ""', MAIN, "it requires fork"),
        ("dg-require-effective-target vect_int", MAIN, "it requires vect_int"),
        ("dg-require-effective-target avx_runtime", ACC, None),
        ("dg-require-effective-target unheard_of", MAIN, None),
        ("dg-do run { target arm*-*-* }", MAIN, "its dg-do is for other targets"),
        ('dg-skip-if "" { nvptx-*-* }', MAIN, "its dg-skip-if applies"),
        ('dg-skip-if "" { *-*-* } { "*" } { "-DACC_MEM_SHARED=0" }', ACC, None),
        ('dg-skip-if "" { *-*-* } { "-DACC_MEM_SHARED=0" }', ACC, "its dg-skip-if applies"),
    ],
)
def test_unsupported_tests(directive, body, reason):
    text = comments(directive) + body
    assert read(text).exemption == reason


@pytest.mark.parametrize(
    ("directive", "excuse"),
    [
        ('dg-error "x" "" { target nvptx-*-* }', "it has a dg-error"),
        ('dg-error "x" "" { target ia32 }', None),
        ('dg-message "sorry, unimplemented"', "it has a dg-message"),
        ('dg-message "note: here"', None),
        ("dg-require-effective-target unheard_of", "it requires unheard_of"),
    ],
)
def test_what_explains_a_failed_build(directive, excuse):
    assert read(comments(directive)).excuse == excuse


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("t.c", "/* { dg-do run } */\nint a[] = { 1 }; /* { dg-bogus {x} } */\n", "int a[] = { 1 };\n"),
        ("t.c", "/* { dg-line l } */ int a[] = { 1 };\n", "  int a[] = { 1 };\n"),
        ("t.c", "/* Why.\n   { dg-do run } */\nint a;\n", "/* Why.\n    */\nint a;\n"),
        ("t.C", "#define X 1 \\\n// { dg-do run }\nint a;\n", "#define X 1 \\\n\nint a;\n"),
        ("t.f", "C { dg-do run }\n!$ACC LOOP ! { dg-line l }\n      END\n", "!$ACC LOOP\n      END\n"),
    ],
)
def test_stripping_leaves_the_program(name, text, expected):
    assert strip_directives(load(text, name)).text == expected


WORDS = st.text('ab -=\\"{}[]$*/!\n\té', min_size=1)
BODIES = {
    "t.c": [MAIN, ACC + "int a = ACC_MEM_SHARED;\n"],
    "t.C": ["#include <omp.h>\n"],
    "t.f": ["C$OMP TARGET\n      END\n"],
}


@st.composite
def cases(draw):
    name = draw(st.sampled_from(sorted(BODIES)))
    flags = st.sampled_from(["-O1", "-fopenacc", "-fopenmp", "-DACC_MEM_SHARED=0"]) | WORDS.map("-D{}".format)
    return Case(
        name,
        draw(st.sampled_from(BODIES[name])),
        LANGUAGES[Path(name).suffix],
        flags=tuple(draw(st.lists(flags, max_size=3))),
        environment=tuple(draw(st.dictionaries(st.sampled_from("AB"), WORDS)).items()),
        action=draw(st.sampled_from(["compile", "assemble", "link", "run"])),
        output_pattern=draw(st.none() | WORDS.map(tcl.escape)),
        should_fail=draw(st.booleans()),
        scans=tuple(draw(st.lists(st.tuples(st.just("scan-tree-dump"), WORDS, st.just("fre1")), max_size=2))),
    )


@settings(max_examples=150)
@given(cases())
def test_a_written_case_loads_as_itself(case):
    assert strip_directives(load(with_header(case), case.name)) == case


def test_expected_output_is_checked_exactly():
    pattern = load(with_header(load(MAIN), b"a (1.5)\n12\n")).output_pattern
    outputs = ["a (1.5)\n12\n", "a (1.5)\r\n12", "a (1.5)\n123\n", "a (125)\n12\n"]
    assert [tcl.search(pattern, output) for output in outputs] == [True, True, False, False]


NAMES = "do options additional-sources set-target-env-var output final skip-if require-effective-target"
PIECES = [*'{}"\\!', "&&", "||", "target", "xfail", "run", "*-*-*", "scan-assembler", "\\0", "x" * 300, "{ }"]


@settings(max_examples=300)
@given(st.sampled_from(NAMES.split()), st.lists(st.sampled_from(PIECES), max_size=12))
def test_any_directive_gives_a_case_or_a_clear_error(name, pieces):
    text = comments(f"dg-{name} {' '.join(pieces)}") + MAIN
    with contextlib.suppress(UserError):
        assert with_header(load(text)).endswith(MAIN)
