"""Self-distillation (Jung et al., 2023): the seed model rewrites corpus sentences."""

from functools import partial

from conrpg_assets.stages.job import Job
from conrpg_assets.stages.rewrites import rewrite_sentences
from conrpg_models.sources.rewriter import Rewriter, Search
from conrpg_models.stored_model import StoredModel


def build(job: Job) -> None:
    settings, seed = job.settings.distillation, job.inputs["seed_model"].model
    if seed.exists():
        rewriter = Rewriter(StoredModel.load(seed), job.runtime)
        rewrite = partial(rewriter, search=Search(settings.beams, settings.push))
        rewrite_sentences(job, "seed_model", rewrite, settings, each=settings.beams)
