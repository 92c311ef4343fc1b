import pytest

from interestingness.ptx.syntax import Name
from reducer.engine.edit import apply
from reducer.passes.ptx.draft import PtxDraft
from reducer.passes.ptx.program import load
from tests.passes.ptx.support import kernel, spelt


def draft_of(body):
    """A draft, and the index of each instruction of the body."""
    (routine,) = load(kernel(body)).routines
    return PtxDraft(routine), list(routine.nodes)[1:]


def outcome(draft, **options):
    return " ".join(spelt(apply(draft.routine.unit.module.text, draft.finish(**options)))[1:])


@pytest.mark.parametrize(
    "idle",
    [
        "add.cc.u32 %b, %a, %b; addc.u32 %b, %b, 1;",
        "setp.eq.u32 %p, %a, 1; @%p bra $A; not.b32 %b, %b; bra $B; $A: neg.s32 %b, %b; $B:",
        "$A: setp.eq.u32 %p, %b, 0; @%p bra $B; sub.u32 %b, %b, 1; bra $A; $B:",
    ],
)
def test_what_only_a_deleted_store_needs_goes_with_it(idle):
    draft, indices = draft_of(
        f"ld.u32 %a, [%out]; mov.u32 %b, 3; {idle} st.u32 [%out], %b; st.u32 [%out], %a;"
    )
    assert outcome(draft.delete([indices[-2]])) == "ld.u32 %a, [%out]; st.u32 [%out], %a;"


def test_code_that_was_dead_before_stays():
    draft, indices = draft_of("ld.u32 %a, [%out]; not.b32 %b, %a; st.u32 [%out], %a;")
    assert outcome(draft.delete([indices[-1]])) == "ld.u32 %a, [%out]; not.b32 %b, %a;"


def test_a_gentle_edit_leaves_dead_code():
    draft, indices = draft_of("ld.u32 %a, [%out]; st.u32 [%out], %a;")
    assert outcome(draft.delete([indices[-1]]), gently=True) == "ld.u32 %a, [%out];"


def test_a_deleted_definition_gets_a_stand_in():
    draft, indices = draft_of("ld.u32 %a, [%out]; not.b32 %b, %a; neg.s32 %c, %b; st.u32 [%out], %c;")
    assert outcome(draft.delete(indices[1:3])) == "ld.u32 %a, [%out]; mov.b32 %c, %a; st.u32 [%out], %c;"


def test_a_carry_that_is_read_keeps_its_source():
    draft, indices = draft_of("add.cc.u32 %a, 1, 2; addc.u32 %b, 1, 2; st.u32 [%out], %b;")
    assert draft.delete(indices[:1]).finish() == ()


def test_a_copy_is_not_read_through_after_its_source_changes():
    draft, indices = draft_of(
        "ld.u32 %a, [%out]; mov.u32 %b, %a; not.b32 %a, %b; add.u32 %c, %a, %b; st.u32 [%out], %c;"
    )
    assert "not.b32 %a, %a; add.u32 %c, %a, %b;" in outcome(draft.assign(indices[1], "%b", Name("%a")))
