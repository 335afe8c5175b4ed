from dataclasses import replace

import pytest

from conrpg_models.gates.chain import GateChain
from conrpg_models.gates.meaning import Entailment, Similarity
from conrpg_models.gates.rules import broken_rule, repeats_itself
from conrpg_models.options import Gates
from tests import tiny

PAIRS = list(zip(tiny.sentences(30, 1), tiny.sentences(30, 2), strict=True))


@pytest.fixture(scope="module")
def gates(tmp_path_factory):
    embedding, entailment = tiny.save_gate_models(tmp_path_factory.mktemp("gates"))
    return Gates(embedding_model=embedding, entailment_model=entailment)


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
    ],
)
def test_rules(a, b, reason):
    assert broken_rule(a, b, max_overlap=0.62) == reason


def test_repetition():
    assert repeats_itself("What is the difference between coffee and coffee?")
    assert not repeats_itself("What is the difference between the tea and the coffee?")


def test_batched_meaning_scores_equal_one_at_a_time(gates, runtime):
    for model in (
        Similarity(gates.embedding_model, runtime),
        Entailment(gates.entailment_model, runtime),
    ):
        assert model(PAIRS) == pytest.approx([model([pair])[0] for pair in PAIRS], abs=1e-4)


def test_each_pair_stops_at_the_first_gate_that_it_fails(gates, runtime):
    similarity = Similarity(gates.embedding_model, runtime)(PAIRS)
    entail = Entailment(gates.entailment_model, runtime)
    weaker = list(map(min, entail(PAIRS), entail([(b, a) for a, b in PAIRS])))
    # Between two scores, so that rounding cannot tip a pair over.
    low_similarity, low_entailment = (
        sum(sorted(similarity)[8:10]) / 2,
        sum(sorted(weaker)[14:16]) / 2,
    )
    gates = replace(gates, min_similarity=low_similarity, min_entailment=low_entailment)
    verdicts = GateChain(gates, runtime)(PAIRS, range(len(PAIRS)))
    expected = [
        broken_rule(*pair, gates.max_overlap)
        or ("similarity" if s < low_similarity else "entailment" if e < low_entailment else None)
        for pair, s, e in zip(PAIRS, similarity, weaker, strict=True)
    ]
    assert [verdict.reason for verdict in verdicts] == expected
    assert {None, "similarity", "entailment"} <= set(expected)
    assert all(v.entailment is None for v in verdicts if v.reason == "similarity")


def test_a_context_gets_a_limited_number_of_entailment_tests(gates, runtime):
    gates = replace(gates, min_similarity=-1, min_entailment=0, tries=2)
    verdicts = GateChain(gates, runtime)(PAIRS, [row % 3 for row in range(len(PAIRS))])
    assert sum(verdict.entailment is not None for verdict in verdicts) == 6
    assert "not_tried" in {verdict.reason for verdict in verdicts}
