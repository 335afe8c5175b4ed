"""Section 3.3: pairs the candidates, gates the pairs and computes the survivors' features."""

import shutil
import time

import polars as pl

from conrpg_assets.stages.contexts import contexts_in
from conrpg_assets.stages.gating import Gatekeeper, Shard, pairs_in, shards_of
from conrpg_assets.stages.graph import STAGES
from conrpg_assets.stages.job import Job, counts_by
from conrpg_assets.store.corpus import Output, atomically
from conrpg_models.scoring.features import PairScorer


def build(job: Job) -> None:
    shards, seed = shards_of(job.inputs), job.inputs["seed_pairs"]
    gate, score = Gatekeeper(job), pair_scorer(job)
    same_gates = seed.manifest["settings"].items() >= job.chosen_settings.items()
    _borrow_scored_shards(job, shards)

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


def _borrow_scored_shards(job: Job, shards: list[Shard]) -> None:
    """Another output may have scored some of these shards with the same models and gates."""
    for other in filter(lambda other: _scores_alike(job, other), job.output.siblings()):
        for theirs, shard in enumerate(shards_of(other.inputs())):
            for table in ("rejected_pairs", "pair_features") if shard in shards else ():
                with atomically(job.output.part(table, shards.index(shard))) as scratch:
                    shutil.copyfile(other.part(table, theirs), scratch)


def _scores_alike(job: Job, other: Output) -> bool:
    inputs, stage = other.inputs(), STAGES[job.asset]
    return (
        inputs.keys() == {*stage.inputs}
        and all(inputs[model] == job.inputs[model] for model in ("context_lm", "generation_scorer"))
        and stage.key(job.request, inputs) == other.key
        # A user may have deleted a superseded source, and the shards' numbers would then shift.
        and all(output.finished for output in inputs.values())
    )


def pair_scorer(job: Job) -> PairScorer:
    models = job.inputs["context_lm"].model, job.inputs["generation_scorer"].model
    return PairScorer(*models, job.runtime)
