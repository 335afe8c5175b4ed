"""Section 3.2: decodes candidates for the drawn contexts."""

import polars as pl

from conrpg_assets.stages.contexts import contexts_in
from conrpg_assets.stages.engine import Host
from conrpg_assets.stages.job import Job
from conrpg_assets.stages.mining import Propose, mine
from conrpg_assets.stages.screening import Row, screen_gap
from conrpg_models.context_lm import ContextLM
from conrpg_models.sources.gap import CandidateGenerator


def build(job: Job) -> None:
    if job.settings.adapt:
        return
    settings, folder = job.settings.candidates, job.inputs["context_lm"].model

    def proposer(host: Host) -> Propose:
        lm = ContextLM.load(folder)
        generate = CandidateGenerator(lm, host.runtime, settings.decoding, settings.shortlist)

        def propose(contexts: pl.DataFrame) -> list[Row]:
            gaps = contexts["context_id"], contexts["sentence"], generate(contexts_in(contexts))
            return [row for gap in zip(*gaps, strict=True) for row in screen_gap(*gap, settings)]

        return propose

    sizes, window = (settings.contexts, settings.shard_size), ContextLM.window_of(folder)
    mine(job, "decoded_contexts", proposer, *sizes, window, job.settings.sampling)
