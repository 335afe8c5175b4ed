"""Self-distillation (Jung et al., 2023): the seed model rewrites corpus sentences."""

from dataclasses import replace
from functools import partial

from conrpg_assets.stages.job import Job
from conrpg_assets.stages.rewrites import rewrite_sentences
from conrpg_models.gates.chain import GateChain
from conrpg_models.network.runtime import Runtime
from conrpg_models.sources import Rewrite
from conrpg_models.sources.editor import Editor, Effort
from conrpg_models.sources.rewriter import Search
from conrpg_models.stored_model import StoredModel

_BREADTH = 2.5


def build(job: Job) -> None:
    settings, seed = job.settings.distillation, job.inputs["seed_model"].model
    if not seed.exists():
        return
    if job.settings.adapt:
        settings = replace(settings, sentences=settings.adapt_sentences)
    gates = job.settings.gates

    def rewriter(runtime: Runtime) -> Rewrite:
        return partial(
            Editor(StoredModel.load(seed), GateChain(gates, runtime), runtime),
            search=Search(settings.beams, settings.push),
            effort=Effort(_BREADTH, settings.beams, settings.min_confidence),
        )

    rewrite_sentences(job, "seed_model", rewriter, settings, each=settings.beams)
