import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from mlflow import MlflowClient

from benchmarks.soak import COMMAND, leftovers, results
from conrpg_assets.home import tracking_uri
from conrpg_assets.orchestration.experiment import open_experiment
from conrpg_assets.settings.request import Request
from conrpg_assets.stages.graph import STAGES
from conrpg_assets.stages.job import Job
from conrpg_assets.stages.runner import materialize
from conrpg_assets.store.corpus import Corpus, atomically
from conrpg_models import Paraphraser
from conrpg_models.errors import ConRPGError
from tests.assets.conftest import computed, conrpg, instance, sql, use_home

AGAIN = ["run", "--name", "village"]


def test_killed_and_doubled_runs_end_as_an_undisturbed_one(finished):
    corpus, arguments = Corpus("village"), [*AGAIN, "--until", "selected_pairs"]
    expected = results(corpus)
    for asset in ("generation_scorer", "scored_pairs", "selected_pairs"):
        shutil.rmtree(corpus.folder / asset)
    often = ["--set", "compute.checkpoint_seconds=0"]

    scored = "scored_pairs/*/pair_features/*.parquet"

    def written():
        return {(path, path.stat().st_mtime_ns) for path in corpus.folder.glob(scored)}

    def once_there_is(pattern):
        process = subprocess.Popen([*COMMAND, *arguments, *often], stderr=subprocess.PIPE)
        while not any(corpus.folder.glob(pattern)):
            assert process.poll() is None
            time.sleep(0.005)
        return process

    with once_there_is("generation_scorer/*/*_state.pt") as process:
        process.send_signal(signal.SIGINT)
        assert b"The same command resumes it" in process.stderr.read()
    with once_there_is(scored) as process:
        process.kill()
    killed, survivors = instance().get_runs(limit=1)[0], written()
    assert instance().event_log_storage.get_concurrency_info("gpu").active_slot_count == 1
    with once_there_is("selected_pairs/*") as process:
        # This one has to wait for the other, and then finds everything done.
        assert computed(conrpg(*arguments)) == []
    assert process.returncode == 0
    assert results(corpus) == expected
    assert leftovers() == []
    assert instance().get_run_by_id(killed.run_id).is_failure
    assert set() < survivors <= written()


def test_a_running_corpus_does_not_hold_up_another(finished, corpus_file):
    with Corpus("village").lock():
        printed = conrpg("run", corpus_file, "--name", "town", "--until", "corpus_shards")
    assert computed(printed) == ["corpus_shards"]


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def test_only_what_is_damaged_is_computed_again(stages_alone):
    corpus = Corpus("village")
    expected, outputs = results(corpus), corpus.current()
    sound = outputs["candidates"].part("candidates", 0)
    written = sound.stat().st_mtime_ns
    flip_a_bit(outputs["candidates"].part("decoded_contexts", 1))
    flip_a_bit(outputs["generation_scorer"].model / "model.safetensors")
    outputs["generation_scorer"].state_file("training").write_bytes(b"PK half a checkpoint")
    outputs["scored_pairs"].part("pair_features", 2).unlink()
    with pytest.raises(ConRPGError, match=r"part-00001.parquet is damaged. Materialize candidates"):
        materialize(STAGES["generation_scorer"], corpus, corpus.last_request(), print)
    assert computed(conrpg(*AGAIN)) == ["candidates", "generation_scorer", "scored_pairs"]
    assert results(corpus) == expected
    assert sound.stat().st_mtime_ns == written

    (outputs["generation_scorer"].folder / "manifest.json").unlink()
    outputs["generation_scorer"].state_file("training").write_bytes(b"PK half a checkpoint")
    assert computed(conrpg(*AGAIN)) == ["generation_scorer"]
    assert results(corpus) == expected


def test_damaged_records_and_models_are_named(finished):
    (Corpus("village").model / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(ConRPGError, match="Cannot load the model"):
        Paraphraser.load(Corpus("village").model)
    (Corpus("village").folder / "current.json").write_text('{"corpus_sh')
    with pytest.raises(ConRPGError, match=r"current\.json is damaged"):
        sql("funnel")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_named_and_leaves_the_earlier_results(finished, monkeypatch):
    def write(job, table, frame, index=0):
        with atomically(job.output.part(table, index)) as scratch:
            scratch.write_bytes(b"PAR1")
            with Path("/dev/full").open("wb", buffering=0) as full:
                frame.write_parquet(full)

    expected = results(Corpus("village"))
    monkeypatch.setattr(Job, "write", write)
    with pytest.raises(ConRPGError, match=r"^The disk is full"):
        conrpg(*AGAIN, "--set", "selection.rho=2")
    assert results(Corpus("village")) == expected
    assert not list(finished.glob("corpora/**/*.tmp"))


def test_a_loss_that_is_not_finite_leaves_the_earlier_model(stages_alone):
    model = Corpus("village").model.resolve()
    with pytest.raises(ConRPGError, match="The training loss became"):
        conrpg(*AGAIN, "--set", "paraphrase_model.learning_rate=1.0e+30")
    assert Corpus("village").model.resolve() == model


def test_an_unreachable_mlflow_stops_the_run_before_any_work(finished, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(ConRPGError, match=r"^Cannot use MLflow; check MLFLOW_TRACKING_URI"):
            conrpg(*AGAIN)
    assert instance().get_runs(limit=1)[0].is_failure


def test_a_half_made_mlflow_database_is_made_again(home):
    home.mkdir()
    (home / "mlflow.db.unfinished").touch()
    (home / "mlflow.db").write_bytes(b"SQLite format 3\0 and no more")
    assert open_experiment()[1] == "1"


def test_a_moved_home_works(finished, corpus_file, tmp_path, monkeypatch):
    inside = shutil.copy(corpus_file, finished / "village.jsonl")
    Corpus("village").remember(Request([str(inside)], "smoke"))
    shutil.copytree(finished, moved := tmp_path / "moved", symlinks=True)
    use_home(monkeypatch, moved)
    inside.unlink()
    shutil.rmtree(finished / "mlflow_artifacts")
    assert computed(conrpg(*AGAIN)) == []
    client = MlflowClient(tracking_uri())
    version = client.get_model_version_by_alias("conrpg-village", "champion")
    assert version.source.startswith(moved.as_uri())
    assert client.list_artifacts(version.run_id, "model")
