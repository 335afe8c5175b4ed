"""With `adapt` or `reuse`, earlier models stand in for those that a run would train."""

import os
import shutil
from typing import TYPE_CHECKING

from conrpg_assets.settings.schema import Settings
from conrpg_assets.store.corpus import Corpus, Output
from conrpg_models.errors import ConRPGError

if TYPE_CHECKING:
    from conrpg_assets.stages.job import Job

REUSABLE = ("context_lm", "generation_scorer")


def reused_model(settings: Settings, corpus: Corpus, asset: str) -> Output | None:
    """A corpus that reuses its own models trains them once."""
    if not settings.reuse or asset not in REUSABLE:
        return None
    if settings.reuse in ("self", corpus.name):
        return corpus.current().get(asset)
    if not (model := Corpus(settings.reuse).current().get(asset)):
        raise ConRPGError(f"There is no corpus called {settings.reuse} with a {asset} to reuse.")
    return model


def borrow_model(job: Job, asset: str) -> bool:
    """Whether there was one to borrow. Hard links take no space, and outlive the other corpus."""
    if job.settings.adapt:
        source = Corpus(job.settings.adapt).trained()[asset]
    elif reused := reused_model(job.settings, job.output.corpus, asset):
        source = reused
    else:
        return False
    shutil.rmtree(job.output.model, ignore_errors=True)
    shutil.copytree(source.model, job.output.model, copy_function=os.link)
    job.notes |= {"borrowed_from": source.corpus.name, "model_key": source.model_key}
    return True
