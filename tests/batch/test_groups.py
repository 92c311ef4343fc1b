from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from reducer.batch.entry import Entry, Status
from reducer.batch.groups import group
from reducer.batch.summary import as_text


def wrong(label, operations, signature="abort", failing=(1, 2, 3, 4), size=50, **fields):
    entry = Entry(label, Status.REDUCED, folder=label, kind="jit-divergence", blame="jit", unit="tokens")
    operations = tuple(operations.split())
    return replace(entry, operations=operations, signature=signature, failing=failing, size=size, **fields)


def crash(label, signature):
    return Entry(label, Status.REDUCED, folder=label, kind="ice", signature=signature)


EXPECTED = [
    [
        wrong("negate", "neg.s16 cvt.s32.s16", size=40),
        wrong("negate, printed", "neg.s16 mov.u16", signature="wrong values"),
        wrong("negate, then min", "neg.s16 min.s16 cvt.u16.u32"),
        wrong("negate, then add", "neg.s16 add.u32"),
        wrong("negate, by its PTX", "cvt.s32.s16", mnemonics=("ld.u16", "neg.s16", "cvt.s32.s16", "st.u32")),
    ],
    [wrong("abs", "abs.s16 cvt.s32.s16", size=45), wrong("abs, then mad", "abs.s16 mad.lo.s32")],
    [
        wrong("min and max", "max.s32 min.u32 neg.s32", size=90),
        wrong("more", "max.s32 min.s32 neg.s32 or.b32", size=99, mnemonics=("ld.u16",)),
    ],
    [wrong("from -O2", "max.s32 min.u32 neg.s32", failing=(2, 3, 4))],
    [wrong("untraced", "")],
    [wrong("untraced too", "")],
    [crash("a", "in execute, at tree-nrv.cc:179"), crash("b", "in execute, at tree-nrv.cc:179")],
    [crash("d", "redefinition of variable 'strlen'"), crash("e", "redefinition of variable 'memset'")],
    [crash("c", "in expand_expr, at expr.cc:1")],
]
ENTRIES = [entry for members in EXPECTED for entry in members]


@given(st.permutations([*ENTRIES, Entry("fine", Status.PASSES)]))
def test_one_group_for_each_bug_in_any_order_with_the_smallest_first(entries):
    found = {each.smallest: set(each.members) for each in group(entries)}
    assert found == {members[0]: set(members) for members in EXPECTED}


def test_a_result_stands_for_its_group_before_a_smaller_test_without_one():
    [found] = group([wrong("waiting", "neg.s16", size=9, status=Status.WAITING), wrong("done", "neg.s16")])
    assert found.smallest.label == "done"


def test_many_tests_with_one_message_take_two_lines():
    entries = [Entry(f"in/{n}.c", Status.UNTESTED, f"{n}.c needs a GPU") for n in range(30)]
    lines = as_text(None, [*entries, Entry("in/x.c", Status.UNTESTED, "time ran out")], 1).splitlines()
    assert [line.strip() for line in lines[-3:]] == [
        "in/0.c: 0.c needs a GPU",
        "and 29 more like it; summary.json names them",
        "in/x.c: time ran out",
    ]
