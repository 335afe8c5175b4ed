"""A real Ray cluster of two nodes, on loopback."""

import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.cluster import node_killer, same, trial, two_nodes
from conrpg_assets.stages.engine import in_order
from conrpg_assets.store.corpus import Corpus
from conrpg_models.errors import ConRPGError
from tests.assets.conftest import conrpg


def test_two_nodes_train_and_mine_as_one_process_does(finished):
    corpus, lines = Corpus("village"), []
    # Some of these batches hold one example, and so leave a process none.
    training = {"generation_scorer.examples": 41, "generation_scorer.batch_tokens": 100}
    training["generation_scorer.sampled_loss"] = False
    mining, splitting = {"candidates.shard_size": 2}, {"ingest.validation_share": 0.1}
    _, alone, _ = trial(corpus, "generation_scorer", training)
    with two_nodes() as cluster:
        on_ray = {"compute.engine": "ray", "compute.address": cluster.address}
        _, team, _ = trial(corpus, "generation_scorer", training | on_ray)
        *_, sentences = trial(corpus, "corpus_shards", splitting | on_ray)
        killer = node_killer(cluster, after=8)
        *_, mined = trial(
            corpus, "candidates", mining | on_ray, lambda line: lines.append(line) or killer(line)
        )
        assert not cluster.worker_nodes
    assert team["notes"]["processes"] == "2"
    for name, points in alone["curves"].items():
        assert dict(team["curves"][name]) == pytest.approx(dict(points), abs=1e-3)
    assert same(sentences, trial(corpus, "corpus_shards", splitting)[2])
    assert same(mined, trial(corpus, "candidates", mining)[2])
    assert sum("was done by" in line for line in lines) == 30


def test_a_cluster_that_is_not_there_is_named(stages_alone):
    again = ["run", "--name", "village", "--set", "candidates.contexts=5"]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        again += ["--set", f"compute.address=127.0.0.1:{deaf.getsockname()[1]}"]
        with pytest.raises(ConRPGError, match=r"need compute\.engine=ray"):
            conrpg(*again)
        with pytest.raises(ConRPGError, match=r"Cannot reach Ray at 127\.0\.0\.1"):
            conrpg(*again, "--set", "compute.engine=ray")


@given(st.permutations(range(6)))
def test_results_are_put_in_order(arrivals):
    assert list(in_order((n, -n) for n in arrivals)) == [(n, -n) for n in range(6)]
