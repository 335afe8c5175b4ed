"""Section 3.3: pairs the candidates, gates the pairs and computes the survivors' features."""

import time

import polars as pl

from conrpg_assets.stages.contexts import contexts_in
from conrpg_assets.stages.job import Job, counts_by, row_count
from conrpg_assets.store.tables import add_view
from conrpg_models.gates.chain import GateChain
from conrpg_models.gates.meaning import Pair
from conrpg_models.scoring.features import PairScorer

_VERDICT = {"overlap": float, "reason": str, "similarity": float, "entailment": float}


def build(job: Job) -> None:
    candidates = job.inputs["candidates"]
    gates = GateChain(job.settings.gates, job.runtime)
    score = pair_scorer(job)

    began, seen = time.monotonic(), 0
    for index in job.missing_shards("pair_features", len(candidates.parts("candidates"))):
        add_view(job.database, "candidates", [candidates.part("candidates", index)])
        pairs = job.frame("pairs").sort("context_id", "pair_key")
        verdicts = gates(pairs_in(pairs), pairs["context_id"].to_list())
        pairs = pairs.hstack(pl.DataFrame([vars(v) for v in verdicts], schema=_VERDICT))
        passed = pairs.filter(pl.col("reason").is_null()).drop("reason")
        contexts = pl.read_parquet(candidates.part("decoded_contexts", index), glob=False)
        sides = passed.join(contexts, on="context_id", maintain_order="left")
        features = pl.DataFrame(score(contexts_in(sides), pairs_in(passed)))
        job.write("rejected_pairs", pairs.drop_nulls("reason"), index)
        job.write("pair_features", passed.hstack(features), index)
        seen += len(pairs)
        job.metrics["pairs_per_second"] = round(seen / (time.monotonic() - began), 1)

    rejected = counts_by(job.read("rejected_pairs"), "reason")
    job.write_funnel({"pairs": {**rejected, "kept": row_count(job.read("pair_features"))}})


def pair_scorer(job: Job) -> PairScorer:
    models = job.inputs["context_lm"].model, job.inputs["generation_scorer"].model
    return PairScorer(*models, job.runtime)


def pairs_in(frame: pl.DataFrame) -> list[Pair]:
    return list(zip(frame["sentence_a"], frame["sentence_b"], strict=True))
