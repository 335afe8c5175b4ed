"""With `adapt`, another corpus's models stand in for those that this one would train."""

import os
import shutil

from conrpg_assets.stages.job import Job
from conrpg_assets.store.corpus import Corpus


def borrow_model(job: Job, asset: str) -> None:
    """Hard links take no space, and outlive the other corpus."""
    model = Corpus(job.settings.adapt or "").trained()[asset].model
    shutil.rmtree(job.output.model, ignore_errors=True)
    shutil.copytree(model, job.output.model, copy_function=os.link)
    job.notes["borrowed_from"] = job.settings.adapt or ""
