from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu import sentence_bleu

from conrpg_models.gates.chain import GateChain, Ration
from conrpg_models.gates.grammar import Grammar
from conrpg_models.gates.meaning import Entailment, Similarity
from conrpg_models.gates.overlap import phrase_overlap
from conrpg_models.gates.rules import broken_rule, repeats_itself
from conrpg_models.options import Gates
from tests import tiny

PAIRS = list(zip(tiny.sentences(60, 1), tiny.sentences(60, 2), strict=True))


@pytest.fixture(scope="module")
def gates(tmp_path_factory):
    return Gates(**tiny.gate_settings(tmp_path_factory.mktemp("gates")))


@pytest.mark.parametrize(
    ("a", "b", "reason"),
    [
        ("How do I store bread?", "What is the best way to keep bread?", None),
        ("Paris is where I'm going.", "I am heading to Paris.", None),
        ("It isn't safe to eat.", "Eating it is not safe.", None),
        ("Stop!", "stop", "overlap"),
        ("How do I store fresh bread at home?", "How do I store fresh bread at work?", "overlap"),
        ("Do teas differ?", "Is tea and tea different?", "repetition"),
        ("Is it good?", "Is this good or is this fine?", "repetition"),
        ("I spent 5 dollars.", "It cost me 6 dollars.", "numbers"),
        ("I spent 5.50 dollars.", "It cost me 50.5 dollars.", "numbers"),
        ("We waited two days.", "Our wait was three days.", "numbers"),
        ("We flew to Paris.", "Our flight went to Rome.", "names"),
        ("Go to 東京 by train.", "Take a train to 京都.", "names"),
        ("Cancel [order_id] now.", "Please stop order_id today.", "verbatim"),
        ("See example.org/a for more.", "More is at example.org/b today.", "verbatim"),
        ("It costs $5.", "The price is €5.", "verbatim"),
        ("It is safe to eat.", "Eating it isn\u2019t safe.", "negation"),
        ("I am not sure about it.", "I am unsure of it.", None),
        ("The cat sat on the mat by the door.", "A cat sat on a mat by a door.", "overlap"),
        ("Where does porter come from?", "Where does porters come from?", "overlap"),
        ("We saw Ann and Ann saw us.", "We noticed Ann and she noticed us.", "names"),
        ("The U.S. team won it.", "It was won by the U S team.", "verbatim"),
        ("Read [this](a.md) first.", "Begin with [this](b.md).", "verbatim"),
        ("Run it with --force now.", "Start it with force today.", "verbatim"),
        ("We left early because the long road was icy.", "We departed early.", "length"),
        ("What are the arguments for it?", "Are there any arguments for it?", "question_type"),
        ("Why does bread go stale?", "When does bread turn stale?", "question_type"),
        ("Why does bread go stale?", "What makes bread turn stale?", None),
        ("When I boil milk, does it spoil?", "Does milk go bad when I boil it?", None),
        ("How do I convert a PDF to a PNG?", "How can I turn a PNG into a PDF?", "roles"),
        ("How do I convert a PDF to a PNG?", "How can I get a PNG from a PDF?", None),
        ("Today the dog bit the postman.", "The postman bit the dog today.", "roles"),
        ("Is tea better than coffee?", "Is coffee nicer than tea?", "roles"),
        ("We sell tea and coffee.", "We offer coffee and tea.", None),
        ("Can you fix the lamp?", "Can I repair the lamp?", "contrast"),
        ("The shop is closed.", "The store was shut.", "contrast"),
        ("You must sign the form.", "You may endorse the form.", "contrast"),
    ],
)
def test_rules(a, b, reason):
    assert broken_rule(a, b, Gates()) == reason


@given(*[st.lists(st.sampled_from(["cat", "dog", "sat", "the"]), min_size=1, max_size=9)] * 2)
def test_phrase_overlap_is_symmetric_and_never_under_bleu(first, second):
    a, b = " ".join(first), " ".join(second)
    assert phrase_overlap(a, b) == phrase_overlap(b, a)
    assert 100 * phrase_overlap(a, b) >= sentence_bleu(a, [b]).score - 1e-6


def test_repetition():
    assert repeats_itself("What is the difference between coffee and coffee?")
    assert not repeats_itself("What is the difference between the tea and the coffee?")


def test_batched_meaning_scores_equal_one_at_a_time(gates, runtime):
    for model in (
        Similarity(gates.embedding_model, runtime),
        Entailment(gates.entailment_model, runtime),
    ):
        alone = np.array([model([pair])[0] for pair in PAIRS])
        assert np.array(model(PAIRS)) == pytest.approx(alone, abs=1e-4)


def test_coverage_is_lost_with_a_content_word_but_not_with_an_article(gates, runtime):
    whole = "The baker buys a red boat."
    others = [
        "The baker buys a boat.",
        "The baker buys a small red boat.",
        "A baker buys red boats.",
    ]
    scores = Similarity(gates.embedding_model, runtime)([(whole, other) for other in others])
    assert [coverage for _, coverage in scores] == [0, 0, 1]


def test_each_pair_stops_at_the_first_gate_that_it_fails(gates, runtime):
    pairs = [pair for pair in PAIRS if not broken_rule(*pair, gates)]
    entail = Entailment(gates.entailment_model, runtime)
    similarity, coverage = zip(*Similarity(gates.embedding_model, runtime)(pairs), strict=True)
    scores = {
        "similarity": similarity,
        "coverage": coverage,
        "entailment": list(map(min, entail(pairs), entail([(b, a) for a, b in pairs]))),
        "grammar": Grammar(gates.grammar_model, runtime)(pairs),
    }
    # Between two scores, so that rounding cannot tip a pair over.
    floors = {name: sum(sorted(set(values))[8:10]) / 2 for name, values in scores.items()}
    gates = replace(gates, **{f"min_{name}": floor for name, floor in floors.items()})
    verdicts = GateChain(gates, runtime)(pairs, range(len(pairs)))
    expected = [
        next((name for name in scores if scores[name][row] < floors[name]), None)
        for row in range(len(pairs))
    ]
    assert [verdict.reason for verdict in verdicts] == expected
    assert set(expected) == {None, *scores}
    assert all(v.entailment is None for v in verdicts if v.reason == "similarity")


def test_a_context_gets_a_limited_number_of_entailment_tests(gates, runtime):
    verdicts = GateChain(replace(gates, tries=2), runtime)(
        PAIRS, [row % 3 for row in range(len(PAIRS))]
    )
    assert sum(verdict.entailment is not None for verdict in verdicts) == 6
    assert "not_tried" in {verdict.reason for verdict in verdicts}


def test_testing_goes_by_priority_and_stops_at_enough(gates, runtime):
    pairs = [pair for pair in PAIRS if not broken_rule(*pair, gates)]
    priorities = [10.0 * row for row in range(len(pairs))]
    verdicts = GateChain(gates, runtime)(
        pairs, [0] * len(pairs), Ration(9, 2), lambda row, _: priorities[row]
    )
    assert [v.reason for v in verdicts] == ["not_tried"] * (len(pairs) - 2) + [None, None]
