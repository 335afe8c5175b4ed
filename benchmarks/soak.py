"""Kills smoke runs at random moments, and compares what they end with to an undisturbed run's."""

import argparse
import hashlib
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import dagster as dg
import duckdb

from conrpg_assets.home import dagster_home
from conrpg_assets.orchestration.experiment import open_experiment
from conrpg_assets.store.corpus import Corpus

COMMAND = [sys.executable, "-c", "from conrpg_assets.cli.main import main; main()"]
# Small shards and frequent checkpoints, so that kills fall between them too.
_SETTINGS = "candidates.shard_size=5", "distillation.shard_size=5", "compute.checkpoint_seconds=0.3"
_MODELS = "context_lm", "generation_scorer", "seed_model", "paraphrase_model"


def results(corpus: Corpus) -> dict[str, object]:
    found: dict[str, object] = {
        asset: hashlib.sha256((output.model / "model.safetensors").read_bytes()).hexdigest()
        for asset, output in corpus.current().items()
        if asset in _MODELS
    }
    with duckdb.connect(corpus.database, read_only=True) as database:
        for table in ("candidates", "scored_pairs", "ranking_weights", "selected_pairs"):
            found[table] = database.sql(f"FROM {table} ORDER BY ALL").fetchall()
    return found


def leftovers() -> list[str]:
    """Runs that show as going on, and pool slots that are claimed."""
    client, experiment = open_experiment()
    running = client.search_runs([experiment], "attributes.status = 'RUNNING'")
    with dg.DagsterInstance.from_config(str(dagster_home())) as instance:
        slots = instance.event_log_storage.get_concurrency_info("gpu").pending_steps
        started = [run for run in instance.get_runs() if not run.is_finished]
    return list(map(repr, [*running, *slots, *started]))


def _attempt(files: list[str], seconds: float | None, how: signal.Signals) -> bool:
    """Whether the run ended by itself."""
    options = [part for setting in _SETTINGS for part in ("--set", setting)]
    command = [*COMMAND, "run", *files, "--name", "soak", "--profile", "smoke", *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as run:
        try:
            _, errors = run.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            run.send_signal(how)
            run.communicate(timeout=60)
            return False
    if run.returncode:
        sys.exit(f"A run failed by itself:\n{errors.decode()}")
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="*", help="none: the demo's speeches")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    arguments, hit = parser.parse_args(), Counter[str]()
    draw = random.Random(arguments.seed)
    # A job that was started in the background would pass on its deafness to Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with TemporaryDirectory() as folder:
        os.environ |= {"CONRPG_HOME": folder, "DAGSTER_HOME": "", "MLFLOW_TRACKING_URI": ""}
        began = time.monotonic()
        _attempt(arguments.corpus, None, signal.SIGKILL)
        longest, expected = 0.6 * (time.monotonic() - began), results(Corpus("soak"))
        while hit.total() < arguments.kills:
            os.environ["CONRPG_HOME"] = str(Path(folder, f"after {hit.total()}"))
            while not _attempt(
                arguments.corpus,
                draw.uniform(0, longest) if hit.total() < arguments.kills else None,
                draw.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT]),
            ):
                unfinished = Corpus("soak").unfinished()
                hit[unfinished.asset if unfinished else "outside the stages"] += 1
            differing = [
                name for name, one in results(Corpus("soak")).items() if one != expected[name]
            ]
            if faults := [*differing, *leftovers()]:
                sys.exit(f"After {hit.total()} kills: {faults}")
            print(f"After {hit.total()} kills, the same results and nothing left open.", flush=True)
    print("Unfinished after a kill:", dict(hit.most_common()))


if __name__ == "__main__":
    main()
