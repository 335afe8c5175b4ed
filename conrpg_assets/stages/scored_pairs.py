"""Section 3.3: pairs the candidates, gates the pairs and computes the survivors' features."""

from collections.abc import Callable, Mapping
from functools import cache

import polars as pl

from conrpg_assets.stages.borrowing import REUSABLE
from conrpg_assets.stages.contexts import contexts_in
from conrpg_assets.stages.engine import Host
from conrpg_assets.stages.gating import Gatekeeper, pairs_in, pairs_of
from conrpg_assets.stages.graph import STAGES
from conrpg_assets.stages.job import Job, counts_by
from conrpg_assets.stages.shards import borrow_shards, shards_of
from conrpg_assets.store.corpus import Output
from conrpg_models.network.runtime import Runtime
from conrpg_models.scoring.features import PairScorer

_TABLES = "rejected_pairs", "pair_features"
# Its contexts, its pairs and, if those have passed the gates already, the rejected ones.
_Shard = tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame | None]


def build(job: Job) -> None:
    inputs, gates = job.inputs, job.settings.gates
    shards, seed = shards_of(inputs), inputs["seed_pairs"]
    same_gates = seed.manifest["settings"].items() >= job.chosen_settings.items()
    alike = STAGES[job.asset].siblings_alike(job.request, job.output)
    borrow_shards(job, [one for one in alike if _models(one.inputs()) == _models(inputs)], _TABLES)

    def load(index: int) -> _Shard:
        stored = [seed.part(table, index) for table in ("seed_pairs", "rejected_seed_pairs")]
        if same_gates and stored[0].exists():
            passed, rejected = (pl.read_parquet(part, glob=False) for part in stored)
            return shards[index].contexts(), passed, rejected
        return shards[index].contexts(), pairs_of(job, shards[index]), None

    def start(host: Host) -> Callable[[_Shard], tuple[pl.DataFrame, pl.DataFrame]]:
        score = pair_scorer(inputs, host.runtime)
        gatekeeper = cache(lambda: Gatekeeper(gates, host.runtime))

        def work(shard: _Shard) -> tuple[pl.DataFrame, pl.DataFrame]:
            contexts, pairs, rejected = shard
            if rejected is None:
                rejected, pairs = gatekeeper()(pairs)
            sides = pairs.join(contexts, on="context_id", maintain_order="left")
            return rejected, pairs.hstack(pl.DataFrame(score(contexts_in(sides), pairs_in(pairs))))

        return work

    if rate := sum(job.fill_shards(_TABLES, len(shards), load, start).values()):
        job.metrics["pairs_per_second"] = round(rate, 1)
    job.write_pair_funnel(
        counts_by(job.read("rejected_pairs"), "reason"), job.read("pair_features")
    )


def _models(inputs: Mapping[str, Output]) -> list[str]:
    return [inputs[asset].model_key for asset in REUSABLE]


def pair_scorer(inputs: Mapping[str, Output], runtime: Runtime) -> PairScorer:
    return PairScorer(inputs["context_lm"].model, inputs["generation_scorer"].model, runtime)
