"""Linking, the runtime, traces, and text that makes no sense."""

import contextlib
import random
import re
import struct

import pytest

from interestingness.core.outcome import Ending
from interestingness.device.execution import run_kernel
from interestingness.interpreter.findings import CannotJudge
from interestingness.interpreter.machine import Interpreter
from interestingness.ptx.syntax import join_image
from tests.interpreter.generated import generate
from tests.interpreter.support import RUNTIME, launch_of, printing, run, wrap

HEAD = ".version 8.0\n.target sm_90\n.address_size 64\n"


def returning(linkage, name, value):
    return f"{linkage} .func (.param .u32 r) {name} {{ st.param.u32 [r], {value}; ret; }}\n"


def test_modules_are_linked_by_the_strength_of_their_symbols():
    main = wrap(
        "call (%r0), f; call (%r1), own; call (%r2), other; add.u32 %r0, %r0, %r1; add.u32 %r0, %r0, %r2; "
        "st.u32 [%out], %r0;",
        returning(".weak", "f", 1) + returning("", "own", 10) + ".extern .func (.param .u32 r) other;",
    )
    library = HEAD + returning(".visible", "f", 2) + returning("", "own", 300)
    library += ".visible .func (.param .u32 r) other; .alias other, own;"
    outcome = run_kernel(Interpreter(), join_image([main, library]), launch_of(), 0)
    assert outcome.buffers[0][:4] == struct.pack("<I", 312)


def test_private_variables_that_are_spelt_alike_are_distinct():
    variable = ".global .u32 v;\n"
    main = wrap("call f; ld.u32 %r0, [v]; st.u32 [%out], %r0;", variable + ".extern .func f;")
    library = HEAD + variable + ".visible .func f { st.u32 [v], 1; }"
    assert run_kernel(Interpreter(), join_image([main, library]), launch_of(), 0).buffers == (bytes(8),)


def test_initialisers_hold_addresses_of_variables_and_functions():
    outside = returning("", "f", 30) + (
        ".const .u32 c[2][2] = {{1}, {3, 4}}; .global .u64 table[] = {generic(c) + 8, f};"
    )
    body = "ld.global.u64 %d0, [table]; ld.u32 %r0, [%d0]; "
    body += "ld.global.u64 %d1, [table+8]; call (%r1), %d1, proto; "
    assert run(body + "st.v2.u32 [%out], {%r0, %r1};", outside=outside).words == [3, 30]


def test_a_structure_is_passed_by_value_and_its_address_taken():
    outside = """.func (.param .u32 r) second (.param .align 4 .b8 pair[12]) { .reg .u64 p; .reg .u32 x;
        mov.u64 p, pair; ld.local.u32 x, [p+4]; st.param.u32 [r], x; ret; }"""
    body = "{ .param .align 4 .b8 a[12]; st.param.v2.u32 [a], {1, %t}; call (%r0), second, (a); } "
    result = run(body + "st.u32 [%mine], %r0;", 3, outside=outside)
    assert (result.words, result.faults) == ([0, 1, 2], [])


def test_the_host_reads_and_writes_variables():
    machine = Interpreter()
    image = machine.load(HEAD + ".global .u16 v[] = {1, 2, 3};", 0)
    address, size = machine.symbol(image, "v")
    machine.write(address + 2, b"\7\0")
    assert machine.read(address, size) == struct.pack("<3H", 1, 7, 3)
    with pytest.raises(KeyError):
        machine.symbol(image, "w")
    with pytest.raises(KeyError):
        machine.kernel_attribute(image, "k", 0)


def test_memory_that_no_kernel_wrote_is_read_without_a_finding():
    machine = Interpreter()
    assert machine.read(machine.allocate(1 << 30) + (1 << 29), 4) == bytes(4)
    assert machine.findings == []


@pytest.mark.parametrize(
    ("template", "arguments", "expected"),
    [
        (b"%d %5u|%-4x|%c%%", struct.pack("<4i", -1, 7, 255, 65), b"-1     7|ff  |A%"),
        (b"%d %lld %#o %+.3d", struct.pack("<i4xq2i", 1, -(1 << 40), 8, 5), b"1 -1099511627776 010 +005"),
        (b"%.2f %g %E", struct.pack("<3d", 1.005, 1e10, float("-inf")), b"1.00 1e+10 -INF"),
    ],
)
def test_printing(template, arguments, expected):
    body, outside = printing(template, arguments)
    outcome = run(body + " trap;", outside=outside).outcome
    assert (outcome.ending, outcome.output) == (Ending.ABORT, expected)


def test_a_block_from_malloc_lasts_until_it_is_freed():
    body = "call (%d0), malloc, (8); st.u32 [%d0+4], 9; ld.u32 %r0, [%d0+4]; st.u32 [%out], %r0; "
    body += "call free, (%d0);"
    assert run(body, outside=RUNTIME).words[0] == 9
    assert run(body + " ld.u32 %r0, [%d0];", outside=RUNTIME).faults == ["out-of-bounds"]
    assert run(body + " call free, (%d0);", outside=RUNTIME).faults == ["bad-free"]


def test_the_trace_follows_a_thread():
    result = run(
        "setp.eq.u32 %p0, %t, 1; @!%p0 mov.u32 %r0, 5; add.u32 %r1, %r0, 1; bar.red.popc.u32 %r2, 0, %p0; "
        "@%p0 st.u32 [%mine], %r2; ret; trap;",
        2,
        traced=[1],
    )
    trace = result.machine.trace

    def opcode(place):
        return re.match(r"(?:@\S+ )?(\w+)", result.text[place[1] :])[1]

    steps = [(opcode(place), values) for place, values in trace.steps[1]]
    assert steps[3:] == [("setp", (1,)), ("add", (None,)), ("bar", (1,)), ("st", ()), ("ret", ())]
    assert {opcode(place): ways for place, ways in trace.guards.items()} == {
        "mov": {True, False},
        "st": {True, False},
    }
    assert "trap" not in map(opcode, trace.reached)
    (mine,) = steps[2][1]
    assert trace.addresses == {1: {6: mine}}
    assert trace.writers == dict.fromkeys(range(mine, mine + 4), 1)


@pytest.mark.parametrize("seed", range(8))
def test_tracing_and_layout_change_no_result(seed):
    kernel, launch = generate(seed, 140)
    machines = [Interpreter(), Interpreter(traced=[3]), Interpreter(layout=1)]
    outcomes = {run_kernel(machine, kernel, launch, 0) for machine in machines}
    assert [outcome.succeeded for outcome in outcomes] == [True]
    assert [machine.findings for machine in machines] == [[]] * 3


def test_mutated_text_ends_in_an_outcome_or_is_not_judged():
    endings = set()
    for seed in range(300):
        rng = random.Random(seed)
        kernel, launch = generate(seed % 5, 35)
        tokens = re.findall(r"[%$]?\w+|\s+|.", kernel)
        for _ in range(rng.randint(1, 3)):
            tokens[rng.randrange(len(tokens))] = rng.choice([*tokens, *[""] * 200])
        with contextlib.suppress(CannotJudge):
            endings.add(run_kernel(Interpreter(budget=100_000), "".join(tokens), launch, 0).ending)
    assert endings >= {Ending.EXIT, Ending.JIT_ERROR}
