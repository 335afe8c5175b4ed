import subprocess
import sys

import pytest

from conrpg_assets.stages import corpus_shards
from conrpg_assets.store.corpus import Corpus
from conrpg_assets.store.tables import saved_queries
from conrpg_models.errors import ConRPGError
from tests import tiny
from tests.assets.conftest import conrpg, sql, write_jsonl


def run_apart(*arguments, then=""):
    program = (
        f"import sys\nfrom conrpg_assets.cli.main import main\ntry: main()\nfinally: {then or 0}"
    )
    return subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True
    )


def test_a_mistake_gets_one_line_and_leaves_nothing_behind(home):
    result = run_apart("run", "missing.jsonl")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == "Error: missing.jsonl does not exist.\n"
    assert not home.exists()


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([], "^The corpus is empty"),
        (["", "  "], "^The corpus is empty"),
        (["Reset my password.", "Where is my parcel?"], "^The corpus has no contexts"),
        (["Yes. No.", "Up. Down."], "^The corpus has no contexts.*sampling.min_words"),
    ],
)
def test_an_unusable_corpus_is_refused_before_training(finished, tmp_path, texts, message):
    with pytest.raises(ConRPGError, match=message):
        conrpg("run", write_jsonl(tmp_path / "bad.jsonl", texts), "--profile", "smoke")
    assert "context_lm" not in Corpus("bad").current()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--set", "selection.roh=1"], "Did you mean selection.rho"),
        (["run", "--profile", "lapdog"], "no profile lapdog"),
        (["run", "--until", "pairs"], "no asset pairs"),
        (["run", "--name", "../outside"], "cannot name a corpus"),
        (["run", "--set", "ranking.preferences=none.csv"], "none.csv does not exist"),
        (["run", "--adapt", "nobody"], "no trained corpus called nobody"),
        (["paraphrase", "Hello there."], "Use `conrpg run` first"),
        (["sql", "funel"], "no saved query funel"),
    ],
)
def test_mistakes_are_explained(home, arguments, message):
    with pytest.raises(ConRPGError, match=message):
        conrpg(*arguments)


@pytest.mark.parametrize("arguments", [["--help"], ["sql", "funnel"]])
def test_quick_commands_load_neither_torch_nor_dagster(finished, arguments):
    result = run_apart(*arguments, then="print({'torch', 'dagster'} & set(sys.modules))")
    assert result.returncode == 0
    assert result.stdout.endswith("set()\n")


def test_sql(finished):
    assert all(sql(name) for name in saved_queries() if name != "rejections")
    assert sql("SELECT 'nan'::DOUBLE AS x, 'é' AS y, [1, 2] AS z") == [
        {"x": None, "y": "é", "z": [1, 2]}
    ]
    assert "[red]\\x1b:smile:" in conrpg("sql", "SELECT '[red]' || chr(27) || ':smile:' AS text")
    with pytest.raises(ConRPGError, match="nowhere"):
        conrpg("sql", "FROM nowhere")


def test_json_is_utf8_in_any_locale(finished, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert run_apart("sql", "SELECT chr(233) AS x", "--json").stdout == '{"x": "é"}\n'


def test_data_from_a_newer_release_is_refused(finished):
    (Corpus("village").folder / "current.json").write_text('{"format": 2}')
    with pytest.raises(ConRPGError, match="newer ConRPG"):
        conrpg("sql", "funnel")


def test_a_wrong_gate_model_is_found_before_training(stages_alone, tmp_path):
    settings = ["--set", "gates.enabled=true", "--set", f"gates.embedding_model={tmp_path}"]
    with pytest.raises(ConRPGError, match="Cannot load the model"):
        conrpg("run", "--name", "village", "--set", "seed=1", *settings)
    assert len(list(stages_alone.glob("corpora/village/context_lm/*/model"))) == 1


def test_a_file_that_changes_while_it_is_read_is_not_cached(finished, tmp_path, monkeypatch):
    path = write_jsonl(tmp_path / "growing.jsonl", tiny.documents(5))
    build = corpus_shards.build

    def build_after_more_arrives(job):
        write_jsonl(path, tiny.documents(9))
        build(job)

    monkeypatch.setattr(corpus_shards, "build", build_after_more_arrives)
    with pytest.raises(ConRPGError, match="changed while corpus_shards was reading"):
        conrpg("run", path, "--until", "corpus_shards")
    assert not list(finished.glob("corpora/growing/corpus_shards/*"))
