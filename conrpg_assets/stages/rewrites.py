"""What the stages share whose source rewrites the corpus's own sentences."""

import polars as pl

from conrpg_assets.settings.schema import Distillation, Teacher
from conrpg_assets.stages.job import Job
from conrpg_assets.stages.mining import mine
from conrpg_assets.stages.screening import Row, screen
from conrpg_models.sources import Rewrite
from conrpg_models.words import wording


def rewrite_sentences(
    job: Job, source: str, rewrite: Rewrite, settings: Teacher | Distillation, each: int
) -> None:
    """`rewrite` proposes up to `each` candidates for a sentence, under the name `source`."""

    def propose(contexts: pl.DataFrame) -> list[Row]:
        sentences = contexts["sentence"].to_list()
        answers = zip(contexts["context_id"], sentences, rewrite(sentences), strict=True)
        return [
            row
            for context_id, original, proposed in answers
            for row in screen(context_id, source, proposed, each, {wording(original)})
        ]

    sizes, window = (settings.sentences, settings.shard_size), job.settings.context_lm.window
    mine(job, "rewritten_contexts", propose, *sizes, window, settings.sampling)
