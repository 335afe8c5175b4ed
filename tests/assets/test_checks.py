import math

import polars as pl
import pytest

from conrpg_assets.settings.schema import PAPER_FEATURES, Checks
from conrpg_assets.stages import checks
from conrpg_assets.store.corpus import Output

GOOD = [
    {
        "context_id": f"c{n}",
        "sentence_a": f"How do I fix lamp {n}?",
        "sentence_b": f"How can lamp {n} be fixed?",
        **dict.fromkeys(["score", "entailment", *PAPER_FEATURES], 0.9),
        "generation_ab": -1.0,
        "generation_ba": -1.0,
    }
    for n in range(4)
]


def failed_checks(folder, frame):
    output = Output(folder)
    output.part("selected_pairs").parent.mkdir()
    frame.write_parquet(output.part("selected_pairs"))
    output.finish({"settings": {"selection.rho": 1}})
    findings = checks.check_pairs(output, Checks(min_pairs=4))
    return [name for name, finding in findings.items() if not finding.passed]


@pytest.mark.parametrize(
    ("change", "failed"),
    [
        ({}, []),
        ({"score": math.nan}, ["finite_scores"]),
        ({"context_left": math.inf}, ["finite_scores"]),
        ({"context_r2l": None}, ["finite_scores"]),
        ({"sentence_b": "how do I fix lamp 3"}, ["no_copies"]),
        (
            {"sentence_a": GOOD[0]["sentence_b"], "sentence_b": GOOD[0]["sentence_a"]},
            ["no_duplicates"],
        ),
        ({"sentence_b": "Lamp?"}, ["sane_lengths"]),
        ({"sentence_a": "a " * 70, "sentence_b": "b " * 70}, ["sane_lengths"]),
        ({"lexical_diversity": 0.0, "syntactic_diversity": 0.01}, ["diversity_in_range"]),
        ({"entailment": 0.1}, ["meaning_in_range"]),
        ({"entailment": math.nan}, ["meaning_in_range"]),
        ({"context_id": "c0"}, ["within_rho"]),
    ],
)
def test_each_fault_fails_its_own_check(tmp_path, monkeypatch, change, failed):
    monkeypatch.setattr(checks, "_ROWS_AT_A_TIME", 3)
    assert failed_checks(tmp_path, pl.DataFrame([*GOOD[:3], GOOD[3] | change])) == failed


@pytest.mark.parametrize("rows", [0, 3])
def test_too_few_rows(tmp_path, rows):
    assert failed_checks(tmp_path, pl.DataFrame(GOOD).head(rows)) == ["enough_rows"]


def test_without_gates_the_generation_score_stands_for_meaning(tmp_path):
    frame = pl.DataFrame(GOOD).with_columns(entailment=pl.lit(None, float), generation_ab=-15.0)
    assert failed_checks(tmp_path, frame) == ["meaning_in_range"]
