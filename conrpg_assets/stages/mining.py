"""Hands a source of candidates its contexts, shard by shard.

With `reuse`, the shards of the corpus's last run are kept, and only new documents are drawn from.
"""

import json
import math
from collections.abc import Callable

import polars as pl

from conrpg_assets.settings.schema import Sampling
from conrpg_assets.stages.contexts import draw_contexts
from conrpg_assets.stages.engine import Host
from conrpg_assets.stages.job import Job, row_count
from conrpg_assets.stages.screening import Row, dropped_and_kept, write_candidate_funnel
from conrpg_assets.stages.shards import INHERITED, shards_of
from conrpg_assets.store.corpus import Output, read_json, write_json
from conrpg_assets.store.tables import add_view
from conrpg_models.options import Window

Propose = Callable[[pl.DataFrame], list[Row]]
_TABLES = "dropped_candidates", "candidates"


def mine(
    job: Job,
    table: str,
    proposer: Callable[[Host], Propose],
    count: int,
    size: int,
    window: Window,
    sampling: Sampling,
) -> None:
    """Writes up to `count` contexts to `table`, `size` a shard, and their candidates."""
    earlier, mined, kept = _earlier(job), None, 0
    if earlier:
        kept = _inherit(job, table, earlier)
    if earlier and kept:
        mined = earlier.inputs()["corpus_shards"]
        count = _share_of_new_documents(job, mined, count)
    draw = draw_contexts(job, "train", count, window, sampling, mined)

    def load(index: int) -> pl.DataFrame:
        first = (index - kept) * size
        return draw.rows(first, first + size).drop("lot")

    def start(host: Host) -> Callable[[pl.DataFrame], tuple[pl.DataFrame, ...]]:
        propose = proposer(host)
        return lambda contexts: (contexts, *dropped_and_kept(propose(contexts)))

    rates = job.fill_shards((table, *_TABLES), kept + math.ceil(draw.count / size), load, start)
    if rates[table]:
        job.metrics["contexts_per_second"] = round(rates[table], 2)
    drawn = row_count(job.read(table))
    if kept:
        job.metrics["contexts_reused"] = drawn - draw.count
    write_candidate_funnel(job, drawn)


def extendable(earlier: Output, settings: dict[str, object], lm: Output | None) -> bool:
    """Whether these settings and this context LM would have mined the same."""
    inputs = earlier.inputs()
    return (
        bool(earlier.parts("candidates"))
        and all(one.finished for one in inputs.values())
        and earlier.manifest["settings"] == json.loads(json.dumps(settings))
        and (
            "context_lm" not in inputs
            or bool(lm and lm.model_key == inputs["context_lm"].model_key)
        )
    )


def _earlier(job: Job) -> Output | None:
    """An interrupted attempt goes on from what it began with."""
    corpus = job.output.corpus
    if key := read_json(job.output.folder / INHERITED).get("from"):
        if not (earlier := corpus.output(job.asset, key)).finished:
            job.start_over()
            return _earlier(job)
        return earlier
    if not job.settings.reuse or job.output.parts():
        return None
    last, lm = corpus.current().get(job.asset), job.inputs.get("context_lm")
    return last if last and extendable(last, job.chosen_settings, lm) else None


def _inherit(job: Job, table: str, earlier: Output) -> int:
    """Copies the shards, less the documents that have left training, and says how many."""
    staying = job.frame("training_places")
    shards = [
        shard
        for shard in shards_of({job.asset: earlier})
        if len(shard.contexts().join(staying, on="context_id", how="semi"))
    ]
    if not shards:
        return 0
    record = {"from": earlier.key, "shards": [shard.identity for shard in shards]}
    write_json(job.output.folder / INHERITED, record)
    for index, shard in enumerate(shards):
        for name in (table, *_TABLES):
            job.copy_rows(earlier.part(name, shard.index), staying, name, index)
    return len(shards)


def _share_of_new_documents(job: Job, mined: Output, count: int) -> int:
    """New text is drawn from as densely as the old, but never takes longer than a whole run."""
    add_view(job.database, "mined_documents", mined.parts("documents"))
    known = "document_id IN (SELECT document_id FROM mined_documents)"
    [(new, old)] = job.database.sql(
        f"SELECT count(*) FILTER (NOT {known}), count(*) FILTER ({known}) FROM contexts"
    ).fetchall()
    return min(count, math.ceil(count * new / max(old, 1)))
