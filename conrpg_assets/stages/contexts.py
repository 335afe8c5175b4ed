"""Draws contexts, with their neighbouring sentences, for the stages that need them."""

from dataclasses import asdict

import polars as pl

from conrpg_assets.settings.schema import Sampling
from conrpg_assets.stages.draws import ContextDraw
from conrpg_assets.stages.job import Job
from conrpg_assets.store.corpus import Output
from conrpg_assets.store.tables import add_view
from conrpg_models.context_lm import Context
from conrpg_models.errors import ConRPGError
from conrpg_models.options import Window


def draw_contexts(
    job: Job,
    split: str,
    count: int,
    window: Window,
    sampling: Sampling | None = None,
    mined: Output | None = None,
) -> ContextDraw:
    """Up to `count` contexts. The documents of the `mined` corpus are left out."""
    if mined:
        add_view(job.database, "mined_documents", mined.parts("documents"))
    else:
        job.database.execute("CREATE OR REPLACE VIEW mined_documents AS FROM documents LIMIT 0")
    sampling = sampling or job.settings.sampling
    seed = f"{job.settings.seed}/{job.asset}"
    drawn = job.draw("draw_contexts", **asdict(sampling), split=split, count=count, seed=seed)
    if not drawn.count and split == "train" and not mined:
        raise ConRPGError(
            "The corpus has no contexts to learn from: no sentence with neighbours has "
            f"{sampling.min_words} to {sampling.max_words} words. "
            "Add text, or change sampling.min_words and sampling.max_words."
        )
    reach = max(window.tokens, window.backward_tokens)
    return ContextDraw(drawn.file, job.inputs["corpus_shards"].parts("sentences"), reach)


def contexts_in(frame: pl.DataFrame) -> list[Context]:
    sides = frame.select("left_sentences", "right_sentences").iter_rows()
    return [Context(tuple(left or ()), tuple(right or ())) for left, right in sides]
