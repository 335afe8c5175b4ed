"""Pairs each source's candidates and gates the pairs, a shard at a time."""

from dataclasses import fields
from functools import cached_property

import polars as pl

from conrpg_assets.stages.job import Job
from conrpg_assets.stages.shards import Shard
from conrpg_assets.store.tables import add_view
from conrpg_models.gates.chain import GateChain, Ration, Verdict
from conrpg_models.gates.meaning import Pair
from conrpg_models.words import wording

_VERDICT = {field.name: str if field.name == "reason" else float for field in fields(Verdict)}
# A sentence's rewrites are much alike. Two give the ranker a choice.
_REWRITES_KEPT = 2


class Gatekeeper:
    def __init__(self, job: Job) -> None:
        self._job = job

    @cached_property
    def _gates(self) -> GateChain:
        return GateChain(self._job.settings.gates, self._job.runtime)

    def __call__(self, shard: Shard) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The pairs that pass, and the others with their `reason`."""
        job, tries = self._job, self._job.settings.gates.tries
        add_view(job.database, "candidates", [shard.output.part("candidates", shard.index)])
        if shard.holds_rewrites:
            originals = shard.contexts()
            wordings = pl.Series(map(wording, originals["sentence"]))
            job.database.register("originals", originals.with_columns(wording=wordings))
            pairs = job.frame("rewrite_pairs")
            ranks = pairs.drop_in_place("rank")
            ration, priority = Ration(tries, _REWRITES_KEPT), lambda row, _: -ranks[row]
        else:
            pairs = job.frame("pairs").sort("context_id", "pair_key")
            ration, priority = Ration(tries, tries), None
        groups = pairs["context_id"].to_list()
        verdicts = self._gates(pairs_in(pairs), groups, ration, priority)
        pairs = pairs.hstack(pl.DataFrame([vars(v) for v in verdicts], schema=_VERDICT))
        return pairs.filter(pl.col("reason").is_null()).drop("reason"), pairs.drop_nulls("reason")


def pairs_in(frame: pl.DataFrame) -> list[Pair]:
    return list(zip(frame["sentence_a"], frame["sentence_b"], strict=True))
