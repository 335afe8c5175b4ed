import json

import pytest
from mlflow import MlflowClient

from conrpg_assets.experiments.variants import studies
from conrpg_assets.home import tracking_uri
from conrpg_assets.settings.request import PROFILES, Request
from conrpg_assets.store.corpus import Corpus
from conrpg_models.errors import ConRPGError
from conrpg_models.stored_model import StoredModel
from tests import tiny
from tests.assets.conftest import computed, conrpg, sql


def write_pairs(path, sources):
    """A paraphrase here always starts with "Indeed"."""
    rows = [{"source": source, "references": [f"Indeed {source}"]} for source in sources]
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def evaluate(*arguments):
    return json.loads(conrpg("evaluate", *arguments, "--json"))


def runs(condition):
    return MlflowClient(tracking_uri()).search_runs(["1"], condition)


@pytest.fixture
def benchmark(tmp_path):
    (tmp_path / "made up").mkdir()
    sources = [f"Now {sentence}" for sentence in tiny.sentences(12, seed=700)]
    return write_pairs(tmp_path / "made up" / "test.jsonl", sources)


def test_anyones_outputs_are_scored_beside_copying(finished, benchmark, tmp_path):
    rows = map(json.loads, benchmark.read_text().splitlines())
    (tmp_path / "perfect.txt").write_text("\n".join(row["references"][0] for row in rows))
    given = [benchmark, "--metrics", "lexical", "--limit", 5]
    found = evaluate(*given, "--outputs", tmp_path / "perfect.txt")
    copy = evaluate(*given, "--baseline", "copy")
    assert (found["rows"], found["bleu"], found["rouge2"], copy["self_bleu"]) == (5, 100, 100, 100)
    assert found["ibleu"] == pytest.approx(90 - found["self_bleu"] / 10, abs=0.01)
    assert found["copy"]["ibleu"] == copy["ibleu"] < found["intervals"]["ibleu"][0]
    [run] = runs("params.system = 'perfect.txt'")
    assert run.data.metrics["evaluation.made_up_test.ibleu"] == found["ibleu"]
    assert "copying the input" in conrpg("evaluate", *given, "--baseline", "copy")


def test_a_run_scores_held_out_sentences_and_the_command_agrees(stages_alone, benchmark, tmp_path):
    assert {
        row["split"] for row in sql("FROM evaluation_rows JOIN contexts ON source = sentence")
    } == {"validation"}
    embedding, entailment = tiny.save_gate_models(tmp_path)
    settings = {
        "files": str(benchmark),
        "decoding": "benchmark",
        "judge": entailment,
        "bert_score_model": embedding,
        "model_rows": 5,
    }
    (tmp_path / "more.yaml").write_text(json.dumps({"evaluation": settings}))
    printed = conrpg("run", "--name", "village", "--config", tmp_path / "more.yaml")
    assert computed(printed) == ["evaluation"]
    metrics = Corpus("village").current()["evaluation"].manifest["metrics"]
    saved = tmp_path / "saved.jsonl"
    found = evaluate(benchmark, "--decoding", "benchmark", "--save", saved)
    for name in ("ibleu", "bleu", "sacrebleu", "bert_ibleu", "good_rate", "answered"):
        assert found[name] == metrics[f"made_up_test.{name}"]
    assert metrics["held_out.bert_ibleu"] > metrics["held_out.copy.bert_ibleu"] == 0
    assert evaluate(benchmark, "--outputs", saved, "--metrics", "lexical")["bleu"] == found["bleu"]
    with pytest.raises(ConRPGError, match="--save needs a new file"):
        evaluate(benchmark, "--save", saved)


def test_evaluation_sentences_are_reported_and_kept_out_of_training(stages_alone, tmp_path):
    [pair] = sql("FROM selected_pairs WHERE source = 'context_lm' LIMIT 1")
    leaked = write_pairs(tmp_path / "leak.jsonl", [pair["sentence_b"].upper(), "Something new."])
    assert evaluate(leaked)["seen_in_training"] == 1
    printed = conrpg("run", "--name", "village", "--set", f"evaluation.files={leaked}")
    assert {"seed_model", "paraphrase_model"} <= set(computed(printed))
    assert "evaluation_sentence" in {row["outcome"] for row in sql("funnel")}
    assert evaluate(leaked)["seen_in_training"] == 0


def test_fine_tuning_learns_the_pairs_and_leaves_the_first_model(finished, benchmark, tmp_path):
    shared = json.loads(benchmark.read_text().splitlines()[0])["source"]
    sources = [*dict.fromkeys(tiny.sentences(150, seed=800)), shared.lower()]
    pairs, corpus = write_pairs(tmp_path / "train.jsonl", sources), Corpus("village")
    before = corpus.model.resolve()
    arguments = ["finetune", pairs, "--test", benchmark, "--set", "finetuning.both_directions=no"]
    assert computed(conrpg(*arguments)) == ["finetuned_model", "evaluation"]
    assert corpus.model.resolve() == before

    metrics = corpus.current()["finetuned_model"].manifest["metrics"]
    trials = sql("FROM finetuning_trials ORDER BY validation_loss")
    assert len(trials) == 3
    assert all(metrics[name] == trials[0][name] for name in ("learning_rate", "batch_tokens"))
    assert metrics["pairs.evaluation_sentence"] == 1
    assert StoredModel.load(corpus.finetuned).beam_choice
    assert "-> Indeed" in conrpg("paraphrase", sources[0], "--model", corpus.finetuned)
    assert corpus.current()["evaluation"].manifest["notes"]["model"] == "finetuned_model"
    assert evaluate(pairs, "--model", corpus.finetuned, "--limit", 20)["seen_in_training"] > 10
    assert MlflowClient(tracking_uri()).get_model_version("conrpg-village-finetuned", "1")
    assert computed(conrpg(*arguments)) == []
    with pytest.raises(ConRPGError, match=r"No pair of .* is left"):
        conrpg("finetune", benchmark)


def test_baselines_train_once_and_leave_the_corpus_as_it_was(finished, benchmark, tmp_path):
    corpus = Corpus("village")
    before = corpus.current()
    with pytest.raises(ConRPGError, match="needs two translation models"):
        evaluate(benchmark, "--baseline", "back-translation")
    brief = ["--set", "paraphrase_model.epochs=3", "--set", "baselines.sentences=100"]
    pivots = ["--set", f"baselines.translation={{there: '{tmp_path}', back: '{tmp_path}'}}"]
    tiny.checkpoint().save(tmp_path)
    chat = ["--set", f"baselines.chat_model={tiny.save_chat_model(tmp_path)}"]
    for name, extra in {"corruption": [], "back-translation": pivots, "chat": chat}.items():
        found = evaluate(benchmark, "--name", "village", "--baseline", name, *brief, *extra)
        assert found["answered"] > 0
        assert found["self_bleu"] < 100
    [manifest] = corpus.folder.glob("corruption_model/*/manifest.json")
    made = manifest.stat().st_mtime_ns
    evaluate(benchmark, "--baseline", "corruption", *brief)
    assert (manifest.stat().st_mtime_ns, corpus.current()) == (made, before)


@pytest.mark.parametrize("profile", PROFILES)
def test_every_variant_has_valid_settings_that_differ_from_its_reference(profile):
    for study, variants in studies(Request([], profile).settings()).items():
        reference, *others = (Request([], profile, one.overrides).settings() for one in variants)
        assert others or (study, profile) == ("sources", "paper")
        assert reference not in others


def test_variants_reuse_stages_and_leave_the_corpus_as_it_was(finished, benchmark):
    corpus = Corpus("village")
    before = corpus.current(), corpus.last_request(), corpus.model.resolve()
    wanted = ["--only", "no-diversity", "--only", "RHO-0.1", "--only", "sources"]
    brief = ["--set", "paraphrase_model.epochs=2"]
    printed = conrpg("ablate", benchmark, *wanted, *brief, "--json")
    rows = {(r["study"], r["variant"]): r for r in map(json.loads, printed.splitlines())}
    assert [variant for _, variant in rows] == [
        *("full", "no-diversity", "full", "rho-0.1", "all-sources", "no-self-distillation")
    ]
    full, few = rows["rho", "full"], rows["rho", "rho-0.1"]
    assert few["pairs"] == 6 < full["pairs"]
    assert few["change"] == pytest.approx(few["ibleu"] - full["ibleu"], abs=0.02)
    assert before == (corpus.current(), corpus.last_request(), corpus.model.resolve())
    assert len(before[0]["candidates"].siblings()) == 1

    # The variants' scored pairs are the corpus's own first shards, and were not scored again.
    own = before[0]["scored_pairs"]
    [other] = (one for one in own.siblings() if one != own)
    assert "pairs_per_second" not in other.manifest["metrics"]
    assert (
        other.parts("pair_features")[0].read_bytes() == own.parts("pair_features")[0].read_bytes()
    )

    [run] = runs("attributes.run_name = 'village (rho-0.1)'")
    assert run.data.params["selection.rho"] == "0.1"
    assert run.data.metrics["evaluation.made_up_test.ibleu"] == few["ibleu"]
    [report] = runs("params.study = 'rho'")
    files = MlflowClient(tracking_uri()).list_artifacts(report.info.run_id)
    assert {file.path for file in files} == {"rho_on_made_up_test.csv", "rho_on_made_up_test.png"}
    assert "the input itself" in " ".join(conrpg("ablate", benchmark, *wanted[:2], *brief).split())
    with pytest.raises(ConRPGError, match="no study or variant table8"):
        conrpg("ablate", benchmark, "--only", "table8")
