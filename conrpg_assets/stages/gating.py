"""Pairs each source's candidates and gates the pairs, a shard at a time."""

from dataclasses import fields

import polars as pl

from conrpg_assets.stages.job import Job
from conrpg_assets.stages.shards import Shard
from conrpg_assets.store.tables import add_view
from conrpg_models.gates.chain import GateChain, Ration, Verdict
from conrpg_models.gates.meaning import Pair
from conrpg_models.network.runtime import Runtime
from conrpg_models.options import Gates
from conrpg_models.words import wording

_VERDICT = {field.name: str if field.name == "reason" else float for field in fields(Verdict)}
# A sentence's rewrites are much alike. Two give the ranker a choice.
_REWRITES_KEPT = 2


def pairs_of(job: Job, shard: Shard) -> pl.DataFrame:
    """Pairs of rewrites have their `rank`."""
    add_view(job.database, "candidates", [shard.output.part("candidates", shard.index)])
    if not shard.holds_rewrites:
        return job.frame("pairs").sort("context_id", "pair_key")
    originals = shard.contexts()
    wordings = pl.Series(map(wording, originals["sentence"]))
    job.database.register("originals", originals.with_columns(wording=wordings))
    return job.frame("rewrite_pairs")


class Gatekeeper:
    def __init__(self, settings: Gates, runtime: Runtime) -> None:
        self._gates, self._tries = GateChain(settings, runtime), settings.tries

    def __call__(self, pairs: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The rejected pairs with their `reason`, and those that pass."""
        ration, priority = Ration(self._tries, self._tries), None
        if "rank" in pairs.columns:
            ranks, pairs = pairs["rank"], pairs.drop("rank")
            ration, priority = Ration(self._tries, _REWRITES_KEPT), lambda row, _: -ranks[row]
        groups = pairs["context_id"].to_list()
        verdicts = self._gates(pairs_in(pairs), groups, ration, priority)
        pairs = pairs.hstack(pl.DataFrame([vars(v) for v in verdicts], schema=_VERDICT))
        return pairs.drop_nulls("reason"), pairs.filter(pl.col("reason").is_null()).drop("reason")


def pairs_in(frame: pl.DataFrame) -> list[Pair]:
    return list(zip(frame["sentence_a"], frame["sentence_b"], strict=True))
