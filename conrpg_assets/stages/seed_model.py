"""Trains the paraphraser that self-distillation starts from."""

from conrpg_assets.stages.borrowing import borrow_model
from conrpg_assets.stages.job import Job
from conrpg_assets.stages.training import train_paraphraser
from conrpg_assets.store.tables import query


def build(job: Job) -> None:
    if borrow_model(job, "paraphrase_model"):
        return
    if job.inputs["seed_pairs"].parts() and job.count("seed_pairs"):
        pairs = query("seed_selection").format_map(vars(job.settings.selection))
        train_paraphraser(job, pairs, job.settings.distillation.training)
