"""A chat model rewrites corpus sentences."""

from functools import partial

from conrpg_assets.stages.job import Job
from conrpg_assets.stages.rewrites import rewrite_sentences
from conrpg_models.sources.teacher import Teacher


def build(job: Job) -> None:
    settings = job.settings.teacher
    if settings.model and not job.settings.adapt:
        teacher = partial(Teacher, settings.model, copy_penalty=settings.copy_penalty)
        rewrite_sentences(job, "teacher", teacher, settings, each=1)
