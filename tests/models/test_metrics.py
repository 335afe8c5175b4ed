import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu import corpus_bleu
from transformers import AutoModel, AutoTokenizer

from conrpg_models.metrics import Case
from conrpg_models.metrics.bert_ibleu import BertIBLEU, bert_ibleu
from conrpg_models.metrics.intervals import estimate
from conrpg_models.metrics.judge import Judge
from conrpg_models.metrics.lexical import lexical_scores
from conrpg_models.metrics.protocol import restored, tokens
from conrpg_models.metrics.scorecard import scorecard
from tests import tiny

TEXTS = st.text("aAist '?-.,(\u2019\"5$", max_size=30)


@pytest.mark.parametrize(
    ("text", "form"),
    [
        (
            "Why isn\u2019t my e-mail (the old one) here?",
            "why isn 't my e mail ( the old one ) here",
        ),
        ("I've got \"C++\", what's next!", "i ' ve got c + + , what 's next !"),
        ("Is it $1.50/kg [really]", "is it $ 1 . 50 / kg really"),
    ],
)
def test_text_takes_the_form_of_the_references(text, form):
    assert " ".join(tokens(text)) == form


@given(TEXTS)
def test_that_form_is_stable_and_restoring_does_not_change_a_score(text):
    form = " ".join(tokens(text))
    assert tokens(form) == tokens(text) == tokens(restored(form))


@pytest.mark.parametrize(
    ("given_text", "shown"),
    [
        ("i ' m 18 . why can 't i vote ( yet )", "I'm 18. Why can't I vote (yet)?"),
        ("a dog on a bench", "A dog on a bench"),
        ("Is eBay safe ?", "Is eBay safe ?"),
    ],
)
def test_only_text_in_that_form_is_restored(given_text, shown):
    assert restored(given_text) == shown


def test_scores_worked_by_hand():
    scores = lexical_scores("a b c d", "The cats sat on a mat?", ["the cat sat on a mat today"])
    # Matching runs: 5 of 6, 3 of 5, 2 of 4 and 1 of 3, with 6 words for the reference's 7.
    bleu = 100 * math.exp(1 - 7 / 6) * (5 / 6 * 3 / 5 * 2 / 4 * 1 / 3) ** 0.25
    own = 100 * (1 / 6 * 0.1 / 5 * 0.1 / 4 * 0.1 / 3) ** 0.25
    assert scores == pytest.approx(
        {
            "bleu": bleu,
            "self_bleu": own,
            "ibleu": 0.9 * bleu - 0.1 * own,
            "ibleu_08": 0.8 * bleu - 0.2 * own,
            "rouge1": 100 * 6 / 7,  # "cats" is stemmed
            "rouge2": 100 * 5 / 6,
        }
    )


def test_corpus_bleu_is_sacrebleus_own():
    sources, outputs, *references = (tiny.sentences(30, seed) for seed in range(4))
    cases = [Case(source, others) for source, *others in zip(sources, *references, strict=True)]
    found = scorecard(cases, outputs, {}, 0).system.overall["sacrebleu"]
    expected = corpus_bleu(outputs, references, lowercase=True).score
    assert found.low < found.value == pytest.approx(expected)
    assert expected < found.high


def test_no_output_counts_as_a_copy_and_models_score_a_sample():
    cases = [Case(a, (b,)) for a, b in zip(tiny.sentences(9), tiny.sentences(9, 1), strict=True)]
    lengths = {"length": lambda pairs: [float(len(output)) for _, output in pairs]}
    card = scorecard(cases, [None, "", " "] * 3, lengths, 4)
    assert card.counts == {"rows": 9, "answered": 0, "model_rows": 4}
    assert card.system.overall.pop("ibleu_over_copy").high == 0
    assert card.system.overall == card.copy.overall
    assert np.isfinite(card.system.rows["length"]).sum() == 4


def test_an_interval_is_as_wide_as_theory_says():
    rows = np.random.default_rng(1).normal(5, 2, 2500)
    found = estimate(rows)
    assert (found.high - found.low) / 2 == pytest.approx(1.96 * 2 / 50, rel=0.1)
    assert found.value == rows.mean()


def test_bert_ibleu_is_a_harmonic_mean_of_bertscore_and_distance(tmp_path, runtime):
    assert bert_ibleu(80, 50) == pytest.approx(5 / (4 / 80 + 1 / 50))
    name, _ = tiny.save_gate_models(tmp_path)
    metric, (a, b) = BertIBLEU(name, 1, runtime), tiny.sentences(2)
    tokenizer = AutoTokenizer.from_pretrained(name, add_prefix_space=True)
    model = AutoModel.from_pretrained(name)
    states = [model(**tokenizer(t, return_tensors="pt")).last_hidden_state[0] for t in (a, b)]
    cosines = torch.cosine_similarity(states[0][:, None], states[1], dim=-1).detach()
    recall, precision = (cosines.amax(axis)[1:-1].mean().item() for axis in (1, 0))
    f1 = 200 * recall * precision / (recall + precision)
    own = lexical_scores(a, b, ())["self_bleu"]
    assert metric([(a, b), (a, a)]) == pytest.approx([bert_ibleu(f1, own), 0], abs=1e-3)


def test_a_good_pair_has_no_fault(tmp_path, runtime):
    judge = Judge(tiny.save_gate_models(tmp_path)[1], runtime)
    pairs = list(zip(tiny.sentences(40), tiny.sentences(40, 1), strict=True))
    pairs += [("I have 5 cats.", "Cats: 6 are mine."), ("Go on.", "Go on!"), ("Hi.", "a b a b")]
    faults = judge.faults(pairs)
    assert judge(pairs) == [0 if found else 100 for found in faults]
    assert [found - {"not entailed"} for found in faults[-3:]] == [
        {"other digits"},
        {"not reworded"},
        {"repeats"},
    ]
