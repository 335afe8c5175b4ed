import gzip
import json
import math

import dagster as dg
import duckdb
import pytest
from mlflow import MlflowClient
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from conrpg_assets.definitions import definitions
from conrpg_assets.home import tracking_uri
from conrpg_assets.settings.schema import PAPER_FEATURES
from conrpg_assets.stages.graph import STAGES
from conrpg_assets.store.corpus import Corpus
from conrpg_models.errors import ConRPGError
from tests import tiny
from tests.assets.conftest import computed, conrpg, instance, sql, write_jsonl


def data_files(home):
    paths = [*home.glob("corpora/**/*"), *home.glob("mlflow_artifacts/**/*")]
    return {p: p.stat().st_mtime_ns for p in paths if p.is_file() and p.suffix != ".lock"}


def materialize_by_hand(asset, config=None, name="village"):
    """As the UI does: one asset, without its checks."""
    instance().add_dynamic_partitions("corpora", [name])
    return definitions.resolve_job_def("pipeline").execute_in_process(
        run_config={"resources": {"conrpg": {"config": config or {}}}},
        instance=instance(),
        partition_key=name,
        asset_selection=[dg.AssetKey(asset)],
        raise_on_error=False,
    )


def failure(result):
    return result.filter_events(lambda e: e.is_step_failure)[
        0
    ].event_specific_data.error.to_string()


def test_the_graph():
    graph = definitions.resolve_asset_graph()
    nodes = {node.key.path[0]: node for node in graph.asset_nodes}
    for parent, child in [
        ("corpus_shards", "context_lm"),
        ("context_lm", "candidates"),
        ("candidates", "generation_scorer"),
        ("generation_scorer", "scored_pairs"),
        ("teacher_candidates", "seed_pairs"),
        ("seed_pairs", "seed_model"),
        ("seed_model", "distilled_candidates"),
        ("distilled_candidates", "scored_pairs"),
        ("scored_pairs", "ranking_weights"),
        ("ranking_weights", "selected_pairs"),
        ("selected_pairs", "paraphrase_model"),
        ("paraphrase_model", "finetuned_model"),
        ("finetuned_model", "evaluation"),
    ]:
        assert dg.AssetKey(parent) in nodes[child].parent_keys
    assert {name for name, node in nodes.items() if not node.pools} == {
        "corpus_files",
        "corpus_shards",
        "selected_pairs",
    }
    assert len(graph.asset_check_keys) == 8


def test_a_run_computes_every_asset_and_ends_with_a_summary(first_run):
    _, printed = first_run
    assert sorted(computed(printed)) == sorted(STAGES)
    assert "80 documents" in printed
    assert "held-out triples" in printed
    assert "conrpg paraphrase --name village" in printed


def test_the_database_holds_every_feature_and_the_weighted_score(finished):
    with duckdb.connect(Corpus("village").database, read_only=True) as database:
        weights = database.sql(
            "SELECT feature, weight, mean, spread FROM ranking_weights"
        ).fetchall()
        assert [row[0] for row in weights] == list(PAPER_FEATURES)
        for table in ("scored_pairs", "selected_pairs"):
            pairs = database.sql(f"FROM {table} JOIN contexts USING (context_id)").pl()
            assert len(pairs) == database.table(table).shape[0] > 10
            assert all(pairs[feature].std() > 0 for feature in PAPER_FEATURES)
            expected = sum(w * (pairs[f] - mean) / spread for f, w, mean, spread in weights)
            assert pairs["score"].to_list() == pytest.approx(expected.to_list())
            assert set(pairs["split"]) == {"train"}


def test_the_funnel_accounts_for_every_candidate_and_pair(finished):
    def total(asset, unit):
        return sum(r["count"] for r in sql("funnel") if (r["asset"], r["unit"]) == (asset, unit))

    mined = "SELECT count(*) AS n FROM candidates WHERE source <> 'seed_model' GROUP BY context_id"
    pairs = sum(math.comb(row["n"], 2) for row in sql(mined))
    rewrites = len(sql("FROM candidates WHERE source = 'seed_model'"))
    assert total("corpus_shards", "sentences") == 80 * 8
    assert total("candidates", "candidates") == 60 * (4 + 1)
    assert total("distilled_candidates", "candidates") == 20 * 2
    assert total("seed_pairs", "pairs") == pairs
    assert total("scored_pairs", "pairs") == pairs + rewrites > pairs
    assert total("selected_pairs", "sources") == len(sql("FROM selected_pairs"))
    assert total("selected_pairs", "pairs") == len(sql("FROM scored_pairs"))


def test_the_model_loads_with_plain_transformers(finished):
    folder = Corpus("village").model
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model, report = AutoModelForSeq2SeqLM.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values())
    output = model.generate(**tokenizer(tiny.sentences(1), return_tensors="pt"))
    assert tokenizer.decode(output[0], skip_special_tokens=True).startswith(tuple(tiny.SLOTS[0]))
    assert "80 documents" in (folder / "README.md").read_text()


def test_mlflow_and_dagster_link_to_each_other(finished):
    client, run = MlflowClient(tracking_uri()), instance().get_runs()[-1]
    runs = client.search_runs(["1"], f"tags.`dagster.run_id` = '{run.run_id}'")
    children = {r.data.tags["asset"]: r for r in runs if "mlflow.parentRunId" in r.data.tags}
    [parent] = [r for r in runs if "mlflow.parentRunId" not in r.data.tags]
    assert set(children) == {*STAGES, "champion"}
    assert {r.info.status for r in runs} == {"FINISHED"}
    assert run.tags["mlflow/url"].endswith(parent.info.run_id)
    assert parent.data.params["selection.rho"] == "1.0"
    assert parent.data.metrics["selected_pairs.pairs.kept"] == len(sql("FROM selected_pairs"))
    losses = client.get_metric_history(children["context_lm"].info.run_id, "training_loss")
    assert losses[-1].value < losses[0].value
    assert children["context_lm"].data.metrics["tokens_per_second"] > 0
    version = client.get_model_version("conrpg-village", "1")
    assert "model/model.safetensors" in [
        f.path for f in client.list_artifacts(version.run_id, "model")
    ]


def test_an_unchanged_run_computes_and_writes_nothing(finished, corpus_file):
    before = data_files(finished)
    assert computed(conrpg("run", corpus_file, "--profile", "smoke")) == []
    assert data_files(finished) == before


def test_the_cache_follows_the_text_and_not_the_file(finished, tmp_path, corpus_file):
    lines = corpus_file.read_text().splitlines()
    other = tmp_path / "other.jsonl.gz"
    other.write_bytes(gzip.compress("\r\n".join(reversed(lines)).encode("utf-16")))
    arguments = ["--name", "village", "--profile", "smoke", "--set", "compute.device=cpu"]
    assert computed(conrpg("run", other, *arguments)) == []
    changed = write_jsonl(tmp_path / "village.jsonl", tiny.documents(81))
    assert computed(conrpg("run", changed, *arguments, "--until", "corpus_shards")) == [
        "corpus_shards"
    ]
    assert "made from an earlier corpus_shards" in failure(materialize_by_hand("candidates"))


def test_new_weights_rerun_no_decoding_or_scoring(stages_alone):
    before = sql("SELECT avg(lexical_diversity) AS x FROM selected_pairs")[0]["x"]
    with duckdb.connect(Corpus("village").database):  # an open client must not block the run
        printed = conrpg(
            "run", "--name", "village", "--set", "ranking.weights.lexical_diversity=50"
        )
    assert computed(printed) == list(STAGES)[list(STAGES).index("ranking_weights") :]
    assert sql("SELECT avg(lexical_diversity) AS x FROM selected_pairs")[0]["x"] > before


def test_the_users_preferences_set_the_weights(stages_alone, tmp_path):
    rows = ["My labels", "Sentence;Better;Worse"]
    known = [row["sentence"] for row in sql("FROM candidates WHERE rank = 0 LIMIT 20")]
    for sentence in [*known, *tiny.sentences(20, seed=99)]:
        first, *rest = sentence.rstrip(".").split()
        rows.append(f"{sentence};{' '.join(rest)} {first};{first} {' '.join(rest)} then")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    setting = f"ranking.preferences={tmp_path / 'labels.csv'}"
    printed = conrpg("run", "--name", "village", "--set", setting, "--until", "ranking_weights")
    assert computed(printed) == ["ranking_weights"]
    weights = {row["feature"]: row for row in sql("weights")}
    assert weights["syntactic_diversity"]["weight"] > 0 > weights["lexical_diversity"]["weight"]
    assert {row["source"] for row in weights.values()} == {"user"}
    assert (
        Corpus("village").current()["ranking_weights"].manifest["metrics"]["held_out_accuracy"] == 1
    )


def test_failed_checks_stop_training_by_every_route(finished):
    model = Corpus("village").model.resolve()
    with pytest.raises(ConRPGError, match=r"enough_rows: 2 pairs were selected.*checks\.min_pairs"):
        conrpg("run", "--name", "village", "--set", "selection.max_pairs=2")
    assert "failed its checks" in failure(materialize_by_hand("paraphrase_model"))
    assert Corpus("village").model.resolve() == model
    assert len(list(model.parent.parent.iterdir())) == 1


def test_one_asset_by_hand_uses_the_corpus_settings_and_the_launchpads(finished):
    assert materialize_by_hand("selected_pairs", {"selection": {"rho": 0.25}}).success
    both = "FROM decoded_contexts UNION ALL FROM rewritten_contexts"
    [drawn] = sql(f"SELECT count(DISTINCT context_id) AS n FROM ({both})")
    assert len(sql("FROM selected_pairs")) == round(drawn["n"] / 4)


def test_a_new_corpus_from_the_ui_needs_its_files(finished, corpus_file):
    refused = materialize_by_hand("corpus_shards", name="new")
    assert not refused.success
    assert "new is a new corpus, so it needs files" in str(refused.all_events)
    assert materialize_by_hand("corpus_shards", {"corpus": [str(corpus_file)]}, "new").success
    assert len(sql("FROM documents", "new")) == 80


def test_lone_sentences_adapt_another_corpus_model(stages_alone, tmp_path):
    (tmp_path / "intents.txt").write_text("\n".join(tiny.sentences(40, seed=500)))
    conrpg("run", tmp_path / "intents.txt", "--profile", "smoke", "--adapt", "village")
    pairs = sql("FROM selected_pairs", "intents")
    assert {pair["source"] for pair in pairs} == {"seed_model"}
    assert {pair["sentence_a"] for pair in pairs} <= set(tiny.sentences(40, seed=500))
    base, seed, adapted = (
        (folder / "model.safetensors").read_bytes()
        for folder in (
            Corpus("village").model,
            Corpus("intents").current()["seed_model"].model,
            Corpus("intents").model,
        )
    )
    assert base == seed != adapted


def test_without_self_distillation_its_branch_is_empty(stages_alone):
    conrpg("run", "--name", "village", "--set", "distillation.sentences=0")
    assert not Corpus("village").current()["seed_model"].model.exists()
    assert [row["source"] for row in sql("sources")] == ["context_lm"]


def test_a_warm_start_with_gates_and_a_teacher_keeps_the_rejected_pairs(finished, tmp_path):
    gates = tiny.gate_settings(tmp_path)
    brief = {"epochs": 1, "train_embeddings": False, "frozen_layers": 1}
    config = {
        "compute": {"precision": "auto"},
        "backbone": {"checkpoint": str(Corpus("village").model.resolve())},
        "context_lm": {"training": brief},
        "candidates": {"shortlist": 40, "decoding": {"beams": 6}},
        "generation_scorer": brief,
        "teacher": {"model": gates["grammar_model"], "sentences": 30, "shard_size": 20},
        "distillation": {"training": brief},
        "gates": {**gates, "min_similarity": 0.5, "min_entailment": 0.01},
        "ranking": {"labeller": "models", "added_features": ["entailment", "fluency"]},
        "checks": {"min_entailment": 0.01},
        "paraphrase_model": brief,
    }
    (tmp_path / "gated.yaml").write_text(json.dumps(config))
    conrpg("run", "--name", "village", "--config", tmp_path / "gated.yaml")
    assert "overlap" in {row["reason"] for row in sql("rejections")}
    assert all(
        row["overlap"] <= 0.75 and row["entailment"] >= 0.01 for row in sql("FROM scored_pairs")
    )
    assert [row["source"] for row in sql("weights")] == ["model-labelled"] * 10
    sources = {row["source"]: row for row in sql("sources")}
    assert sources.keys() == {"context_lm", "teacher", "seed_model"}
    assert sources["teacher"]["proposed"] == len(sql("FROM candidates WHERE source = 'teacher'"))
    assert "| Teacher | `chat` |" in (Corpus("village").model / "README.md").read_text()


def test_gates_that_reject_every_pair_end_in_a_failed_check(finished, tmp_path):
    gates = {**tiny.gate_settings(tmp_path), "min_entailment": 1}
    config = {"gates": gates, "ranking": {"labeller": "models"}}
    (tmp_path / "strict.yaml").write_text(json.dumps(config))
    with pytest.raises(ConRPGError, match="enough_rows: 0 pairs were selected"):
        conrpg("run", "--name", "village", "--config", tmp_path / "strict.yaml")
