"""What the stages share whose source rewrites the corpus's own sentences."""

import math
import time

from conrpg_assets.settings.schema import Distillation, Teacher
from conrpg_assets.stages.contexts import draw_contexts
from conrpg_assets.stages.job import Job
from conrpg_assets.stages.screening import Row, screen, write_candidate_funnel, write_candidates
from conrpg_models.sources import Rewrite
from conrpg_models.words import wording


def rewrite_sentences(
    job: Job, source: str, rewrite: Rewrite, settings: Teacher | Distillation, each: int
) -> None:
    """`rewrite` proposes up to `each` candidates for a sentence, under the name `source`."""
    window, size = job.settings.context_lm.window, settings.shard_size
    count = draw_contexts(job, "drawn", "train", settings.sentences, window, settings.sampling)
    began, done = time.monotonic(), 0
    for index in job.missing_shards("candidates", math.ceil(count / size)):
        contexts = job.rows("drawn", index * size, (index + 1) * size).drop("place", "lot")
        sentences = contexts["sentence"].to_list()
        rows: list[Row] = []
        for context_id, original, proposed in zip(
            contexts["context_id"], sentences, rewrite(sentences), strict=True
        ):
            rows += screen(context_id, source, proposed, each, {wording(original)})
        job.write("rewritten_contexts", contexts, index)
        write_candidates(job, rows, index)
        done += len(contexts)
        job.metrics["contexts_per_second"] = round(done / (time.monotonic() - began), 2)
    write_candidate_funnel(job, count)
