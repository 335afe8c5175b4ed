import math

import mlflow
import pytest
from mlflow import MlflowClient

from conrpg_assets.cli.corpora import champion_model
from conrpg_assets.home import tracking_uri
from conrpg_assets.stages import gating, scored_pairs
from conrpg_assets.store.corpus import Corpus
from conrpg_models import Paraphraser
from conrpg_models.errors import ConRPGError
from tests import tiny
from tests.assets.conftest import computed, conrpg, sql, write_jsonl

PAIRS = "SELECT context_id, pair_key, source, generation_ab FROM scored_pairs"


def pairs():
    return {tuple(row.values()) for row in sql(PAIRS)}


def test_with_pinned_models_only_added_text_is_mined(
    stages_alone, corpus_file, tmp_path, monkeypatch
):
    def run(*files):
        options = ["--profile", "smoke", "--set", "reuse=self", "--until", "scored_pairs"]
        return computed(conrpg("run", *files, "--name", "village", *options))

    assert run(corpus_file) == []
    old, lm = pairs(), Corpus("village").current()["context_lm"]
    worked_on = set()
    for module in (gating, scored_pairs):
        monkeypatch.setattr(
            module,
            "pairs_in",
            lambda frame, real=gating.pairs_in: (
                worked_on.update(frame["context_id"]) or real(frame)
            ),
        )
    more = write_jsonl(tmp_path / "more.jsonl", tiny.documents(100)[80:])
    run(corpus_file, more)
    now = Corpus("village").current()
    assert now["context_lm"].model_key == lm.key != now["context_lm"].key
    assert pairs() > old
    added = sql("FROM contexts JOIN documents USING (document_id) WHERE origin LIKE 'more%'")
    assert set() < worked_on <= {row["context_id"] for row in added}
    density = 60 / (len(sql("FROM contexts")) - len(added))
    assert len(sql("FROM decoded_contexts")) == 60 + math.ceil(density * len(added))
    assert run(corpus_file, more) == []

    both = pairs()
    worked_on.clear()
    run(write_jsonl(tmp_path / "less.jsonl", tiny.documents()[40:]), more)
    staying = {row["document_id"] for row in sql("FROM contexts WHERE split = 'train'")}
    assert pairs() == {pair for pair in both if pair[0].partition("-")[0] in staying} < both
    assert not worked_on


def test_a_corpus_reuses_anothers_models_and_pairs(stages_alone, tmp_path):
    town = write_jsonl(tmp_path / "town.jsonl", tiny.documents(120)[80:])
    settings = ["reuse=village", "selection.corpora=village", "distillation.sentences=0"]
    options = ["--profile", "smoke", "--until", "selected_pairs"]
    conrpg("run", town, *options, *(part for one in settings for part in ("--set", one)))
    theirs, ours = (Corpus(name).current() for name in ("village", "town"))
    for asset in ("context_lm", "generation_scorer"):
        assert ours[asset].model_key == theirs[asset].key
    joined = {
        row["pair_key"] for row in sql("FROM selected_pairs WHERE from_corpus = 'village'", "town")
    }
    assert set() < joined <= {row["pair_key"] for row in sql("FROM selected_pairs")}
    assert sql("FROM selected_pairs WHERE from_corpus IS NULL", "town")
    with pytest.raises(ConRPGError, match="no corpus called nobody"):
        conrpg("run", town, *options, "--set", "reuse=nobody")


def test_only_a_model_that_is_no_worse_becomes_the_champion(finished, corpus_file, tmp_path):
    corpus, client = Corpus("village"), MlflowClient(tracking_uri(), tracking_uri())
    first = corpus.model.resolve()

    def alias():
        return int(client.get_model_version_by_alias("conrpg-village", "champion").version)

    wrecked = ["--set", "paraphrase_model={learning_rate: 0.5, epochs: 1}"]
    assert "Version 2 is not the champion" in conrpg("run", "--name", "village", *wrecked)
    assert alias() == 1
    assert champion_model(corpus) == first != corpus.model.resolve()

    client.set_registered_model_alias("conrpg-village", "champion", "2")
    assert champion_model(corpus) == corpus.model.resolve()
    assert "Version 2 is the champion" in conrpg("run", "--name", "village")

    # With other held-out sentences, the present champion is scored again.
    printed = conrpg("run", corpus_file, "--profile", "smoke", "--set", "evaluation.held_out=9")
    assert "Version 1 is the champion: a lexical score of" in printed
    assert "on 9 held-out sentences" in printed
    assert (alias(), champion_model(corpus)) == (1, first)


def test_cleaning_frees_only_what_nothing_needs(stages_alone, monkeypatch):
    corpus, sentences = Corpus("village"), tiny.sentences(3)
    expected = Paraphraser.load(corpus.model).paraphrase(sentences, n=2)
    for rho in (0.3, 0.6):
        conrpg(
            "run", "--name", "village", "--set", f"selection.rho={rho}", "--until", "selected_pairs"
        )
    before = set(corpus.outputs())
    assert "Nothing was deleted" in conrpg("clean")
    with corpus.lock():
        assert "left alone" in conrpg("clean", "--yes")
    assert set(corpus.outputs()) == before
    printed = conrpg("clean", "--yes")
    [gone] = before - set(corpus.outputs())
    assert gone.key in printed
    assert gone.asset == "selected_pairs"

    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri())
    served = mlflow.pyfunc.load_model("models:/conrpg-village@champion")
    answers = served.predict(sentences, params={"n": 2})
    texts = [[one.text for one in result.paraphrases] for result in expected]
    assert [[one["text"] for one in answer["paraphrases"]] for answer in answers] == texts
    assert any(texts)
