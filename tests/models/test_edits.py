from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conrpg_models.edits import Edit, applied, combinations, edits_in
from conrpg_models.gates.rules import is_reworded
from conrpg_models.options import Gates

WORDS = st.lists(st.sampled_from(["the", "of", "cat", "dog", "runs", "red", "isn't"]), min_size=1)


@given(WORDS.map(" ".join), WORDS.map(" ".join))
def test_all_of_a_rewrites_edits_give_its_words(sentence, rewrite):
    edits = edits_in(sentence, rewrite)
    assert applied(sentence, edits) == rewrite
    assert all(one.end <= other.begin for one, other in pairwise(edits))


def test_each_edit_stands_alone():
    sentence = "The firm cut prices, they said."
    edits = edits_in(sentence, "Then the firm reduced prices, they stated.")
    assert [applied(sentence, [edit]) for edit in edits] == [
        "Then the firm cut prices, they said.",
        "The firm reduced prices, they said.",
        "The firm cut prices, they stated.",
    ]


def test_the_cheapest_combination_leaves_out_the_risky_edit():
    sentence = "one two three four five six"
    costs = {
        Edit(0, 3, "1"): 0.1,
        Edit(0, 3, "I"): 0.15,
        Edit(7, 13, " 3"): 5,
        Edit(18, 23, " 5"): 0.2,
    }
    found = combinations(sentence, costs, lambda text: len(text) <= len(sentence) - 5)
    assert min(found) == (pytest.approx(0.3), "1 two three four 5 six")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Are there any ghosts here?", "Are there ghosts here?"),
        ("What is your favourite colour?", "What is your favorite color?"),
        ("What is homeostasis?", "What are homeostasis?"),
        ("They realise it now.", "They realize it now."),
    ],
)
def test_dropped_words_spelling_and_agreement_are_no_rewording(first, second):
    assert not is_reworded(first, second, Gates())
    assert not is_reworded(second, first, Gates())
