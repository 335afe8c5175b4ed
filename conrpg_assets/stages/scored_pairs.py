"""Section 3.3: pairs the candidates, gates the pairs and computes the survivors' features."""

import time

import polars as pl

from conrpg_assets.stages.contexts import contexts_in
from conrpg_assets.stages.gating import Gatekeeper, pairs_in, shards_of
from conrpg_assets.stages.job import Job, counts_by
from conrpg_models.scoring.features import PairScorer


def build(job: Job) -> None:
    shards, seed = shards_of(job), job.inputs["seed_pairs"]
    gate, score = Gatekeeper(job), pair_scorer(job)
    same_gates = seed.manifest["settings"].items() >= job.chosen_settings.items()

    began, seen = time.monotonic(), 0
    for index in job.missing_shards("pair_features", len(shards)):
        stored = [seed.part(table, index) for table in ("seed_pairs", "rejected_seed_pairs")]
        if same_gates and stored[0].exists():
            passed, rejected = (pl.read_parquet(part, glob=False) for part in stored)
        else:
            passed, rejected = gate(shards[index])
        sides = passed.join(shards[index].contexts(), on="context_id", maintain_order="left")
        features = pl.DataFrame(score(contexts_in(sides), pairs_in(passed)))
        job.write("rejected_pairs", rejected, index)
        job.write("pair_features", passed.hstack(features), index)
        seen += len(passed) + len(rejected)
        job.metrics["pairs_per_second"] = round(seen / (time.monotonic() - began), 1)

    job.write_pair_funnel(
        counts_by(job.read("rejected_pairs"), "reason"), job.read("pair_features")
    )


def pair_scorer(job: Job) -> PairScorer:
    models = job.inputs["context_lm"].model, job.inputs["generation_scorer"].model
    return PairScorer(*models, job.runtime)
