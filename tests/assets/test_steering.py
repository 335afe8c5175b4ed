import json

import pytest

from conrpg_assets.readers.functions import function_identity
from conrpg_assets.store.corpus import Corpus
from conrpg_models.errors import ConRPGError
from tests.assets.conftest import computed, conrpg, sql

FUNCTIONS = """
from pathlib import Path

def note(name):
    with open(Path(__file__).with_name("calls"), "a") as calls:
        calls.write(name)

def order(a, b):
    note("o")
    return len(a) - len(b)
"""
GATE = """
def brief(a, b):
    note("b")
    return len(a + b) % 2 == 0
"""


def run(*settings, until="selected_pairs"):
    assignments = [part for setting in settings for part in ("--set", setting)]
    return computed(conrpg("run", "--name", "village", *assignments, "--until", until))


def test_a_scorer_and_a_gate_become_columns_and_only_they_are_computed(stages_alone, tmp_path):
    file, pairs = tmp_path / "mine.py", len(sql("FROM scored_pairs"))
    mean = "SELECT avg(len(sentence_a) - len(sentence_b)) AS x FROM selected_pairs"
    before = sql(mean)[0]["x"]
    file.write_text(FUNCTIONS)
    weighted = f"ranking.scorers={file}:order", "ranking.weights.order=20"
    assert run(*weighted) == ["ranking_weights", "selected_pairs"]
    assert all(
        r["order"] == len(r["sentence_a"]) - len(r["sentence_b"]) for r in sql("FROM scored_pairs")
    )
    assert sql(mean)[0]["x"] > before + 2

    file.write_text(FUNCTIONS + GATE)
    run(f"ranking.gates={file}:brief", "toward=order", until="paraphrase_model")
    assert (tmp_path / "calls").read_text() == "o" * pairs + "b" * pairs
    assert {len(r["sentence_a"] + r["sentence_b"]) % 2 for r in sql("FROM selected_pairs")} == {0}
    [refused] = [row["count"] for row in sql("funnel") if row["outcome"] == "brief"]
    assert refused == len(sql("FROM scored_pairs WHERE NOT brief"))
    examples = Corpus("village").current()["paraphrase_model"].manifest["metrics"]["examples"]
    assert examples / 8 < 1.3 * len(sql("FROM selected_pairs"))


def test_a_function_is_known_by_the_code_that_it_runs(tmp_path):
    def identity(code):
        (tmp_path / "mine.py").write_text(code)
        return function_identity(f"{tmp_path}/mine.py:order")

    assert identity(FUNCTIONS) == identity(f"# A comment\n{FUNCTIONS}{GATE}")
    assert identity(FUNCTIONS) != identity(FUNCTIONS.replace("write(name)", "write('x')"))


@pytest.mark.parametrize(
    ("code", "name", "message"),
    [
        ("def mine(a, b): pass", "mine", "mine.py:mine failed on .*returned None"),
        ("import nothing\ndef mine(a, b): pass", "mine", "failed to load.*nothing"),
        ("def mine(a, b)", "mine", "Cannot read.*line 1"),
        ("def mine(a, b): pass", "yours", "no `def yours`. It has: mine"),
        ("def score(a, b): pass", "score", "a column score already"),
    ],
)
def test_a_faulty_function_is_explained(stages_alone, tmp_path, code, name, message):
    (tmp_path / "mine.py").write_text(code)
    with pytest.raises(ConRPGError, match=message):
        run(f"ranking.scorers={tmp_path}/mine.py:{name}")


def test_labels_are_saved_by_key_and_move_the_weights(stages_alone):
    corpus, before = Corpus("village"), sql("weights")
    shown = conrpg("label", stdin="b\nx\nwtsbuq").splitlines()
    firsts = [line.removeprefix("  1  ") for line in shown if line.startswith("  1  ")]
    saved = list(map(json.loads, corpus.labels.read_text().splitlines()))
    assert [row["tie"] for row in saved] == [False, False, True]
    assert [saved[0]["better"], saved[1]["worse"]] == firsts[:2]

    conrpg("label", stdin="b" * 10)
    lines = corpus.labels.read_text().splitlines()
    assert len({frozenset(json.loads(line).values()) - {True, False} for line in lines}) == 13
    assert run() == ["ranking_weights", "selected_pairs"]
    assert len(sql("FROM preferences WHERE labelled_by = 'user'")) == 12
    assert {row["source"] for row in sql("weights")} == {"lexical stand-in and user"}
    assert [row["weight"] for row in sql("weights")] != [row["weight"] for row in before]
