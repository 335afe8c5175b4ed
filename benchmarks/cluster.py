"""Mines and trains on a two-node Ray cluster on loopback, against one process."""

import argparse
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import polars as pl
from ray.cluster_utils import Cluster

from conrpg_assets.cli.corpora import choose_corpus
from conrpg_assets.cluster.connection import on_loopback
from conrpg_assets.stages.graph import STAGES
from conrpg_assets.stages.runner import build
from conrpg_assets.store.corpus import Corpus


@contextmanager
def two_nodes() -> Iterator[Cluster]:
    """Of one CPU each."""
    with on_loopback():
        cluster = Cluster(enable_token_auth=False)
        for _ in range(2):
            cluster.add_node(node_ip_address="127.0.0.1", include_dashboard=False)
    try:
        yield cluster
    finally:
        cluster.shutdown()


def node_killer(cluster: Cluster, after: int) -> Callable[[str], None]:
    """A log that ends the second node, and its worker, once so many shards are done."""
    lines: list[str] = []

    def log(line: str) -> None:
        lines.append(line)
        if cluster.worker_nodes and sum("was done by" in one for one in lines) == after:
            [node] = cluster.worker_nodes
            cluster.remove_node(node, allow_graceful=False)

    return log


def trial(
    corpus: Corpus, asset: str, changes: dict[str, Any], log: Callable[[str], None] = print
) -> tuple[float, dict[str, Any], list[pl.DataFrame]]:
    """The seconds, manifest and parts of an output that is then deleted."""
    request, began = corpus.last_request(), time.perf_counter()
    request = replace(request, overrides=request.overrides | changes)
    inputs = {a: one for name in STAGES[asset].inputs for a, one in corpus.require(name).items()}
    output, cached = build(STAGES[asset], corpus, request, inputs, log)
    assert not cached, "these are the corpus's own settings"
    seconds = time.perf_counter() - began
    found = seconds, output.manifest, [pl.read_parquet(part, glob=False) for part in output.parts()]
    shutil.rmtree(output.folder)
    return found


def same(parts: list[pl.DataFrame], others: list[pl.DataFrame]) -> bool:
    return len(parts) == len(others) and all(map(pl.DataFrame.equals, parts, others))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--name", help="a corpus that has been run")
    parser.add_argument("--contexts", type=int, default=400)
    parser.add_argument("--examples", type=int, default=300)
    arguments = parser.parse_args()
    corpus = choose_corpus(arguments.name, "candidates")
    mining = {"candidates.contexts": arguments.contexts, "candidates.shard_size": 20}
    training = {"generation_scorer.examples": arguments.examples, "generation_scorer.dropout": 0}
    training["generation_scorer.sampled_loss"] = False

    def quiet(line: str) -> None:
        pass

    _, alone, _ = trial(corpus, "generation_scorer", training, quiet)
    seconds, _, expected = trial(corpus, "candidates", mining, quiet)
    print(f"local engine: {seconds:.1f} s", flush=True)
    with two_nodes() as cluster:
        on_ray = {"compute.engine": "ray", "compute.address": cluster.address}
        _, team, _ = trial(corpus, "generation_scorer", training | on_ray, quiet)
        for curve, points in alone["curves"].items():
            gaps = [abs(a[1] - b[1]) for a, b in zip(points, team["curves"][curve], strict=True)]
            print(f"{curve}: {len(gaps)} points, two processes differ by at most {max(gaps):.5f}")
        killer = node_killer(cluster, arguments.contexts // 40)
        for name, workers, log in ("one", 1, quiet), ("two", 2, quiet), ("one killed", 2, killer):
            changes = mining | on_ray | {"compute.workers": workers}
            seconds, _, parts = trial(corpus, "candidates", changes, log)
            print(f"{name}: {seconds:.1f} s, the same parts: {same(parts, expected)}", flush=True)


if __name__ == "__main__":
    main()
