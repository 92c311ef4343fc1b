import pytest

from interestingness.compilers.ptxas import find_ptxas
from interestingness.device.execution import run_kernel
from interestingness.interpreter.machine import Interpreter
from interestingness.ptx.launch import parse_launch
from interestingness.ptx.merge import NotDefined, merge
from interestingness.ptx.parser import parse

OLD, NEW = ".version 3.1\n.target sm_35\n", ".version 6.0\n.target sm_30\n"


def module(*parts, header=NEW):
    return header + ".address_size 64\n" + "\n".join(parts)


def declared(name):
    return f".extern .func (.param .u32 r) {name};"


def function(name, body, linkage=".visible"):
    return f"{linkage} .func (.param .u32 r) {name} {{ .reg .u32 %v; {body} st.param.u32 [r], %v; ret; }}"


def calling(name):
    return f"{{ .param .u32 got; call (got), {name}; ld.param.u32 %v, [got]; }}"


def kernel(body):
    start = ".visible .entry k (.param .u64 out) { .reg .u64 %o; .reg .u32 %v;"
    return f"{start} {body} ld.param.u64 %o, [out]; st.u32 [%o], %v; }}"


def result(modules, folder):
    text = merge(modules, ["k"])
    compiled = find_ptxas().compile(text, 0, folder, 60)
    assert compiled.succeeded, compiled.detail + text
    outcome = run_kernel(Interpreter(), text, parse_launch("k<<<1, 1>>>(u32[1] = 0)"), 0)
    return int.from_bytes(outcome.buffers[0], "little")


def test_statics_of_one_name_stay_apart_even_if_named_as_an_opcode(folder):
    first = module(
        declared("f"),
        ".global .u32 add = 100;",
        kernel(calling("f") + ".reg .u32 %w; ld.global.u32 %w, [add]; add.u32 %v, %v, %w;"),
    )
    second = module(
        ".global .u32 add = 20;",
        ".global .u64 at = generic(add);",
        function("f", ".reg .u64 %p; ld.global.u64 %p, [at]; ld.u32 %v, [%p]; add.u32 %v, %v, 3;"),
    )
    assert result([first, second], folder) == 123


def test_a_strong_definition_beats_a_weak_one_and_the_earlier_wins(folder):
    weak = module(function("f", "mov.u32 %v, 1;", ".weak"), kernel(calling("f")))
    strong = [module(function("f", f"mov.u32 %v, {value};")) for value in (2, 3)]
    assert (result([weak], folder), result([weak, *strong], folder)) == (1, 2)


def test_functions_that_call_each_other_are_declared_in_time(folder):
    count = "atom.global.add.u32 %v, [n], 1; .reg .pred %p; setp.ge.u32 %p, %v, 3; @%p bra done;"
    first = module(
        declared("g"),
        ".global .u32 n = 0;",
        function("f", count + calling("g") + "done:"),
        kernel(calling("f")),
    )
    assert result([first, module(declared("f"), function("g", calling("f")))], folder) == 3


def test_only_what_is_reachable_stays_and_unneeded_modules_are_not_read():
    unused = function("unused", calling("missing"))
    text = merge([module(declared("missing"), unused, kernel("mov.u32 %v, 1;")), "not PTX"], ["k"])
    assert [each.name for each in parse(text).functions] == ["k"]


def test_what_the_driver_supplies_is_declared_once():
    first = module(declared("f"), declared("malloc"), kernel(calling("f") + calling("malloc")))
    text = merge([first, module(declared("malloc"), function("f", calling("malloc")))], ["k"])
    assert text.count(".extern") == 1


def test_an_alias_stands_for_its_original(folder):
    library = module(function("g", "mov.u32 %v, 7;"), ".visible .func (.param .u32 r) f;", ".alias f, g;")
    assert result([module(declared("f"), kernel(calling("f"))), library], folder) == 7


def test_the_header_is_the_newest_of_the_parts():
    library = module(function("f", "mov.u32 %v, 1;"), header=OLD)
    text = merge([module(declared("f"), kernel(calling("f"))), library], ["k"])
    assert text.startswith(".version 6.0\n.target sm_35\n.address_size 64\n")


def test_a_missing_root():
    with pytest.raises(NotDefined):
        merge([module(declared("f"))], ["f"])
