"""What the stages share whose source rewrites the corpus's own sentences."""

from collections.abc import Callable
from functools import partial

import polars as pl

from conrpg_assets.settings.schema import Distillation, Teacher
from conrpg_assets.stages.engine import Host
from conrpg_assets.stages.job import Job
from conrpg_assets.stages.mining import Propose, mine
from conrpg_assets.stages.screening import Row, screen
from conrpg_models.network.runtime import Runtime
from conrpg_models.sources import Rewrite
from conrpg_models.words import wording


def rewrite_sentences(
    job: Job,
    source: str,
    rewriter: Callable[[Runtime], Rewrite],
    settings: Teacher | Distillation,
    each: int,
) -> None:
    """The rewriter proposes up to `each` candidates for a sentence, under the name `source`."""

    def propose(rewrite: Rewrite, contexts: pl.DataFrame) -> list[Row]:
        sentences = contexts["sentence"].to_list()
        answers = zip(contexts["context_id"], sentences, rewrite(sentences), strict=True)
        return [
            row
            for context_id, original, proposed in answers
            for row in screen(context_id, source, proposed, each, {wording(original)})
        ]

    def proposer(host: Host) -> Propose:
        return partial(propose, rewriter(host.runtime))

    sizes, window = (settings.sentences, settings.shard_size), job.settings.context_lm.window
    mine(job, "rewritten_contexts", proposer, *sizes, window, settings.sampling)
