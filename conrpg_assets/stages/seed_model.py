"""Trains the paraphraser that self-distillation starts from."""

from conrpg_assets.stages.adapting import borrow_model
from conrpg_assets.stages.job import Job
from conrpg_assets.stages.training import train_paraphraser
from conrpg_assets.store.tables import query


def build(job: Job) -> None:
    if job.settings.adapt:
        borrow_model(job, "paraphrase_model")
    elif job.inputs["seed_pairs"].parts() and job.count("seed_pairs"):
        train_paraphraser(job, query("seed_selection"), job.settings.distillation.training)
