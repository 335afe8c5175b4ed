"""Section 3.2: decodes candidates for the drawn contexts, shard by shard."""

import math
import time

from conrpg_assets.stages.contexts import contexts_in, draw_contexts
from conrpg_assets.stages.job import Job
from conrpg_assets.stages.screening import Row, screen, write_candidate_funnel, write_candidates
from conrpg_models.context_lm import ContextLM
from conrpg_models.sources.gap import CandidateGenerator
from conrpg_models.words import wording


def build(job: Job) -> None:
    if job.settings.adapt:
        return
    settings, size = job.settings.candidates, job.settings.candidates.shard_size
    lm = ContextLM.load(job.inputs["context_lm"].model)
    count = draw_contexts(job, "drawn", "train", settings.contexts, lm.window)
    generate = CandidateGenerator(lm, job.runtime, settings.decoding, settings.shortlist)

    began, decoded, beams = time.monotonic(), 0, settings.decoding.beams
    for index in job.missing_shards("candidates", math.ceil(count / size)):
        contexts = job.rows("drawn", index * size, (index + 1) * size).drop("place", "lot")
        rows: list[Row] = []
        for context_id, original, proposed in zip(
            contexts["context_id"],
            contexts["sentence"],
            generate(contexts_in(contexts)),
            strict=True,
        ):
            taken = set()
            if settings.include_original:
                taken.add(wording(original))
                rows.append((context_id, 0, "original", original, wording(original), None, None))
            rows += screen(
                context_id, "context_lm", proposed, beams, taken, settings.drop_repetitive
            )
        job.write("decoded_contexts", contexts, index)
        write_candidates(job, rows, index)
        decoded += len(contexts)
        job.metrics["contexts_per_second"] = round(decoded / (time.monotonic() - began), 2)
    write_candidate_funnel(job, count)
