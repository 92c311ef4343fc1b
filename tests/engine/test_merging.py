from hypothesis import given
from hypothesis import strategies as st

from reducer.engine.edit import Change, apply
from reducer.engine.merging import combine

TEXT = "abcdefghijklmnopqrst"
spans = st.lists(st.integers(0, len(TEXT)), min_size=2, max_size=8, unique=True).map(sorted)
deletions = spans.map(lambda cuts: tuple(map(Change, cuts[::2], cuts[1::2])))


@given(deletions, deletions)
def test_deletions_always_merge_into_their_union(first, second):
    left = set(apply(TEXT, first)) & set(apply(TEXT, second))
    assert apply(TEXT, combine(first, second)) == "".join(sorted(left))


def test_a_deletion_swallows_a_replacement_in_either_order():
    deletion, replacement = (Change(1, 6),), (Change(2, 3, "X"),)
    assert combine(deletion, replacement) == combine(replacement, deletion) == deletion


def test_a_change_within_a_replacement_conflicts():
    assert combine((Change(1, 6, "cd"),), (Change(2, 3),)) is None


def test_an_insertion_within_a_deletion_conflicts_and_one_beside_it_does_not():
    assert combine((Change(1, 6),), (Change(3, 3, "X"),)) is None
    assert apply(TEXT[:8], combine((Change(1, 6),), (Change(1, 1, "X"),))) == "aXgh"


def test_a_shared_change_is_made_once():
    shared = Change(0, 0, "X")
    assert apply("abc", combine((shared, Change(1, 2)), (shared, Change(2, 3)))) == "Xa"
