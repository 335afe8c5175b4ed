"""A chat model rewrites corpus sentences."""

from conrpg_assets.stages.job import Job
from conrpg_assets.stages.rewrites import rewrite_sentences
from conrpg_models.network.runtime import choose_runtime
from conrpg_models.sources.teacher import Teacher


def build(job: Job) -> None:
    settings = job.settings.teacher
    if settings.model and not job.settings.adapt:
        runtime = job.noted(choose_runtime(job.settings.compute, large=True))
        teacher = Teacher(settings.model, runtime, settings.copy_penalty)
        rewrite_sentences(job, "teacher", teacher, settings, each=1)
