"""Section 3.3: pairs the candidates, gates the pairs and computes the survivors' features."""

import time
from collections.abc import Mapping

import polars as pl

from conrpg_assets.stages.borrowing import REUSABLE
from conrpg_assets.stages.contexts import contexts_in
from conrpg_assets.stages.gating import Gatekeeper, pairs_in
from conrpg_assets.stages.graph import STAGES
from conrpg_assets.stages.job import Job, counts_by
from conrpg_assets.stages.shards import borrow_shards, shards_of
from conrpg_assets.store.corpus import Output
from conrpg_models.scoring.features import PairScorer


def build(job: Job) -> None:
    shards, seed = shards_of(job.inputs), job.inputs["seed_pairs"]
    gate, score = Gatekeeper(job), pair_scorer(job)
    same_gates = seed.manifest["settings"].items() >= job.chosen_settings.items()
    alike = STAGES[job.asset].siblings_alike(job.request, job.output)
    same_models = [other for other in alike if _models(other.inputs()) == _models(job.inputs)]
    borrow_shards(job, same_models, ("rejected_pairs", "pair_features"))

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


def _models(inputs: Mapping[str, Output]) -> list[str]:
    return [inputs[asset].model_key for asset in REUSABLE]


def pair_scorer(job: Job) -> PairScorer:
    models = job.inputs["context_lm"].model, job.inputs["generation_scorer"].model
    return PairScorer(*models, job.runtime)
