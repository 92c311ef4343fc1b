"""Warps, barriers, atomics and races."""

import pytest

from interestingness.core.outcome import Ending
from tests.interpreter.support import run

SLOTS = ".shared .u32 s[64]; mov.u32 %r6, s; mad.lo.u32 %r7, %t, 4, %r6; "
ODD = "and.b32 %r5, %t, 1; setp.eq.u32 %p0, %r5, 1; "
SECOND_WARP = "setp.ge.u32 %p0, %t, 32; "
INCREMENT = "ld.u32 %r0, [%out]; add.u32 %r0, %r0, 1; st.u32 [%out], %r0; "


def swap(distance, between):
    return (
        f"{SLOTS}st.shared.u32 [%r7], %t; {between} xor.b32 %r1, %t, {distance}; "
        "mad.lo.u32 %r1, %r1, 4, %r6; ld.shared.u32 %r0, [%r1]; st.u32 [%mine], %r0;"
    )


@pytest.mark.parametrize(("distance", "between"), [(32, "bar.sync 0;"), (1, "bar.warp.sync -1;")])
def test_threads_swap_values_across_a_barrier(distance, between):
    result = run(swap(distance, between), 64)
    assert (result.words, result.faults) == ([thread ^ distance for thread in range(64)], [])


@pytest.mark.parametrize(
    ("body", "threads", "blocks"),
    [
        (swap(1, ""), 32, 1),
        (swap(32, "bar.warp.sync -1;"), 64, 1),
        ("st.u32 [%out], %t;", 2, 1),
        (INCREMENT, 32, 1),
        (INCREMENT, 1, 2),
        ("ld.u32 %r0, [%mine]; add.u32 %r0, %r0, 1; st.u32 [%mine], %r0;", 32, 2),
    ],
)
def test_a_race_is_found(body, threads, blocks):
    assert "race" in run(body, threads, blocks).faults


@pytest.mark.parametrize(
    ("body", "first_word"),
    [
        ("st.u32 [%out], 7;", 7),
        ("cvt.u64.u32 %d0, %t; add.u64 %d0, %d0, %out; st.u8 [%d0], 1;", 0x01010101),
        ("atom.add.u32 %r0, [%out], 1;", 128),
        ("red.add.f32 [%out], 1.0;", 0x43000000),
        (
            "lock: atom.cas.b32 %r1, [%out+4], 0, 1; setp.ne.u32 %p0, %r1, 0; @%p0 bra lock; membar.gl; "
            f"{INCREMENT}membar.gl; atom.exch.b32 %r1, [%out+4], 0;",
            128,
        ),
    ],
)
def test_orderly_sharing_is_no_race(body, first_word):
    result = run(body, 64, 2)
    assert (result.words[0], result.faults) == (first_word, [])


def test_a_block_may_wait_for_a_flag_from_a_later_one():
    result = run(
        "mov.u32 %r0, %ctaid.x; setp.eq.u32 %p0, %r0, 0; @%p0 bra wait; "
        "st.u32 [%out], 5; membar.gl; st.volatile.u32 [%out+4], 1; ret; "
        f"wait: ld.volatile.u32 %r1, [%out+4]; setp.eq.u32 %p0, %r1, 0; @%p0 bra wait; "
        f"membar.gl; {INCREMENT}",
        blocks=2,
    )
    assert (result.words, result.faults) == ([6, 1], [])


@pytest.mark.parametrize(
    "body",
    [
        ".shared .u32 s; st.shared.u32 [s], 0; bar.sync 0; "
        "atom.shared.add.u32 %r0, [s], 1; st.u32 [%mine], %r0;",
        "cvt.rn.f32.u32 %f0, %t; mul.rn.f32 %f0, %f0, 0.1; red.add.f32 [%out], %f0;",
    ],
)
def test_a_result_that_depends_on_the_order_of_atomics_is_latitude(body):
    assert run(body, 32).faults == ["atomic-order"]


def test_lanes_of_uniform_simt_code_act_as_one_thread():
    result = run(INCREMENT * 2, 32, outside=".shared .u32 __nvptx_uni[32];", target="sm_30")
    assert (result.words[0], result.faults) == (2, [])


def test_lanes_meet_again_after_a_block_that_lies_out_of_line():
    result = run(
        "setp.eq.u32 %p0, %t, 0; @%p0 bra cold; "
        "back: shfl.idx.b32 %r0, %r0, 0, 31; st.u32 [%mine], %r0; ret; "
        "cold: mov.u32 %r0, 42; bra back;",
        32,
        target="sm_30",
    )
    assert (result.words, result.faults) == ([42] * 32, [])


def test_lanes_meet_again_after_loops_and_calls_of_different_lengths():
    triangle = """.func (.reg .u32 sum) triangle (.reg .u32 n) { .reg .pred p; .reg .u32 m;
        mov.u32 sum, 0; setp.eq.u32 p, n, 0; @p ret;
        sub.u32 m, n, 1; call (sum), triangle, (m); add.u32 sum, sum, n; ret; }"""
    result = run(
        "mov.u32 %r0, 0; again: add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, %t; @%p0 bra again; "
        "call (%r1), triangle, (%r0); activemask.b32 %r2; add.u32 %r1, %r1, %r2; st.u32 [%mine], %r1;",
        8,
        outside=triangle,
    )
    assert result.words == [255 + each for each in (1, 1, 3, 6, 10, 15, 21, 28)]


def test_shuffles_in_two_branches_meet():
    shuffle = "shfl.sync.bfly.b32 %r0, %t, 1, 31, -1; "
    result = run(f"{ODD}@%p0 bra odd; {shuffle}bra end; odd: {shuffle}end: st.u32 [%mine], %r0;", 32)
    assert (result.words, result.faults) == ([lane ^ 1 for lane in range(32)], [])


def test_a_named_barrier_joins_a_producer_and_a_consumer():
    result = run(
        f"{SECOND_WARP}@%p0 bra make; bar.sync 1, 64; ld.u32 %r0, [%mine+128]; st.u32 [%mine], %r0; ret; "
        "make: st.u32 [%mine], %t; bar.arrive 1, 64;",
        64,
    )
    assert (result.words, result.faults) == ([*range(32, 64)] * 2, [])


@pytest.mark.parametrize(
    ("body", "kind", "ending"),
    [
        (f"{ODD}@%p0 bra.uni end; mov.u32 %r0, 1; end: ret;", "divergent-branch", Ending.EXIT),
        (f"{ODD}@%p0 bra odd; bar.sync 0; ret; odd: bar.sync 0;", "divergent-barrier", Ending.EXIT),
        (
            f"{SECOND_WARP}@%p0 bra other; bar.sync 0; ret; other: bar.sync 1;",
            "divergent-barrier",
            Ending.HANG,
        ),
        ("shfl.sync.idx.b32 %r0, %t, 0, 31, 1;", "shuffle-mask", Ending.EXIT),
        (
            f"{ODD}@%p0 exit; shfl.sync.idx.b32 %r0, %t, 1, 31, -1; st.u32 [%mine], %r0;",
            "shuffle-mask",
            Ending.EXIT,
        ),
        (f"{ODD}@%p0 bar.warp.sync -1; bar.sync 0;", "shuffle-mask", Ending.HANG),
    ],
)
def test_misuse_of_a_warp_is_found(body, kind, ending):
    result = run(body, 64)
    assert (result.faults, result.outcome.ending) == ([kind], ending)
