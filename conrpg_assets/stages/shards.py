"""Shards of candidates, and the gating and scoring of them that earlier outputs have done."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from conrpg_assets.stages.job import Job
from conrpg_assets.store.corpus import Output, read_json

# In an output that kept an earlier one's shards: that output's key, and the shards' identities.
INHERITED = "inherited.json"
_SOURCES = ("candidates", "teacher_candidates", "distilled_candidates")


@dataclass(frozen=True)
class Shard:
    output: Output
    index: int
    identity: str  # stays the same when a later output keeps the shard

    @property
    def holds_rewrites(self) -> bool:
        return self.output.part("rewritten_contexts", self.index).exists()

    def contexts(self) -> pl.DataFrame:
        table = "rewritten_contexts" if self.holds_rewrites else "decoded_contexts"
        return pl.read_parquet(self.output.part(table, self.index), glob=False)


def shards_of(inputs: Mapping[str, Output]) -> list[Shard]:
    """The seed's shards come first, so they have the same numbers in every stage."""
    shards = []
    for output in (inputs[asset] for asset in _SOURCES if asset in inputs):
        kept = dict(enumerate(read_json(output.folder / INHERITED).get("shards", ())))
        shards += [
            Shard(output, index, kept.get(index, f"{output.key}/{index}"))
            for index in range(len(output.parts("candidates")))
        ]
    return shards


def borrow_shards(job: Job, others: Iterable[Output], tables: Sequence[str]) -> None:
    """From `others`, which are the job's siblings with the same settings and models."""
    wanted = {shard.identity: (at, shard) for at, shard in enumerate(shards_of(job.inputs))}
    for other in others:
        for theirs, shard in enumerate(shards_of(other.inputs())):
            if shard.identity not in wanted or not other.part(tables[-1], theirs).exists():
                continue
            index, own = wanted[shard.identity]
            contexts = own.contexts()
            if set(contexts["context_id"]) <= set(shard.contexts()["context_id"]):
                for table in tables:
                    job.copy_rows(other.part(table, theirs), contexts, table, index)
                del wanted[shard.identity]
