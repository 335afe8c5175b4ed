import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from conrpg_models.context_lm import Context, ContextLM, Objective
from conrpg_models.options import Window
from conrpg_models.pair_examples import pair_examples
from conrpg_models.scoring.context import ContextScorer
from conrpg_models.scoring.diversity import lexical_diversity, syntactic_diversity
from conrpg_models.scoring.generation import GenerationScorer
from conrpg_models.scoring.preferences import is_tie, meaning, quality
from conrpg_models.scoring.ranking import accuracy, fit_weights, hinge_loss
from tests import tiny
from tests.models import plain

# Shared prefixes, a sentence that is a prefix of another, and a sentence in two pairs.
PAIRS = [
    ("The baker buys a lamp.", "The baker buys a boat today."),
    ("The baker buys a lamp.", "The baker"),
    *zip(tiny.sentences(14, 1), tiny.sentences(14, 2), strict=True),
]


def test_batched_context_features_equal_one_at_a_time(runtime):
    lm = ContextLM.create(tiny.checkpoint(), Window(20, 6), seed=0)
    kinds = [
        Context(tuple(tiny.sentences(3, 3)), tuple(tiny.sentences(2, 4))),
        Context((), tuple(tiny.sentences(1, 5))),
        Context(),
    ]
    contexts = [kinds[row // 2 % 3] for row in range(len(PAIRS))]
    features = ContextScorer(lm, runtime)(contexts, PAIRS)
    for row, (context, pair) in enumerate(zip(contexts, PAIRS, strict=True)):
        for name, objective in zip(("l2r", "r2l", "left", "right"), Objective, strict=True):
            examples = lm.examples([context] * 2, pair, [objective] * 2)
            a, b = (plain.mean_log_probability(lm.checkpoint, example) for example in examples)
            assert features[f"context_{name}"][row] == pytest.approx(abs(a - b), abs=1e-4)
            if name == "l2r":
                assert features["fluency"][row] == pytest.approx(min(a, b), abs=1e-4)


def test_batched_generation_scores_equal_one_at_a_time(runtime):
    checkpoint = tiny.checkpoint()
    features = GenerationScorer(checkpoint, runtime)(PAIRS)
    for name, pairs in (("ab", PAIRS), ("ba", [(b, a) for a, b in PAIRS])):
        expected = [
            plain.mean_log_probability(checkpoint, e) for e in pair_examples(checkpoint, pairs)
        ]
        assert features[f"generation_{name}"].tolist() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("a", "b", "lexical", "syntactic"),
    [
        ("The cat sat.", "the cat sat", 0, 0),
        ("cats purr", "dogs bark", 1, 0),
        # Three of five words are shared, and none moves.
        ("I bought a car", "I purchased a car", 2 / 5, 0),
        # "today" moves 3 places and the others 1 each: (3 + 1 + 1 + 1) / 4 words / length 4.
        ("today we went home", "we went home today", 0, 6 / 16),
        # "the" is at 1, and its nearest copy at 0; "dog" moves from 2 to 4: (1 + 2) / 2 / 5.
        ("feed the dog", "the boy fed the dog", 3 / 5, 3 / 10),
    ],
)
def test_equation_2_on_worked_examples(a, b, lexical, syntactic):
    assert lexical_diversity(a, b) == pytest.approx(lexical)
    assert syntactic_diversity(a, b) == pytest.approx(syntactic)


@given(st.text("ab c.", max_size=20), st.text("ab c.", max_size=20))
def test_diversity_is_symmetric_and_between_zero_and_one(a, b):
    for measure in (lexical_diversity, syntactic_diversity):
        assert 0 <= measure(a, b) == measure(b, a) <= 1


def test_the_hinge_loss_is_zero_once_the_better_pair_leads_by_one():
    worse = torch.zeros(1)
    assert [hinge_loss(torch.tensor([lead]), worse).item() for lead in (2.0, 0.25, -1.0)] == [
        0,
        0.75,
        2,
    ]


def test_the_ranker_recovers_planted_weights():
    random = np.random.default_rng(0)
    planted = np.array([-2, -1, -0.5, 0, 3, 0.5, 1, 1.5])
    first, second = random.normal(size=(2, 2500, 8))
    first_wins = ((first - second) @ planted + random.normal(size=2500) > 0)[:, None]
    better, worse = np.where(first_wins, first, second), np.where(first_wins, second, first)
    weights = fit_weights(better[:2000], worse[:2000])
    direction = planted / np.linalg.norm(planted)
    assert weights / np.linalg.norm(weights) == pytest.approx(direction, abs=0.03)
    assert accuracy(weights, better[2000:], worse[2000:]) > 0.92


def test_each_aspect_counts_in_a_label_and_meaning_cannot_be_traded():
    good = quality(meaning(0.95, 0.98), overlap=0.4, fluency=-1)
    assert good > quality(meaning(0.95, 0.98), overlap=0.6, fluency=-1)
    assert good > quality(meaning(0.95, 0.98), overlap=0.4, fluency=-3)
    assert good > quality(meaning(0.95, 0.2), overlap=0, fluency=0)
    assert is_tie(good, good * 0.99)
    assert not is_tie(good, good * 0.9)
