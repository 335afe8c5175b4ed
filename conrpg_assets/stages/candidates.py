"""Section 3.2: decodes candidates for the drawn contexts."""

import polars as pl

from conrpg_assets.stages.contexts import contexts_in
from conrpg_assets.stages.job import Job
from conrpg_assets.stages.mining import mine
from conrpg_assets.stages.screening import Row, screen_gap
from conrpg_models.context_lm import ContextLM
from conrpg_models.sources.gap import CandidateGenerator


def build(job: Job) -> None:
    if job.settings.adapt:
        return
    settings, lm = job.settings.candidates, ContextLM.load(job.inputs["context_lm"].model)
    generate = CandidateGenerator(lm, job.runtime, settings.decoding, settings.shortlist)

    def propose(contexts: pl.DataFrame) -> list[Row]:
        gaps = contexts["context_id"], contexts["sentence"], generate(contexts_in(contexts))
        return [row for gap in zip(*gaps, strict=True) for row in screen_gap(*gap, settings)]

    sizes = settings.contexts, settings.shard_size
    mine(job, "decoded_contexts", propose, *sizes, lm.window, job.settings.sampling)
