"""Section 4.2: trains the back-translation baseline on sentences and their round trips."""

from conrpg_assets.stages.baselines import corpus_sentences, train_baseline
from conrpg_assets.stages.job import Job
from conrpg_assets.stages.training import pair_backbone
from conrpg_models.baselines.translation import Translator
from conrpg_models.errors import ConRPGError

_AT_A_TIME = 500


def build(job: Job) -> None:
    pivot = job.settings.baselines.translation
    if not (pivot.there and pivot.back):
        raise ConRPGError(
            "Back-translation needs two translation models. Name them with "
            "--set baselines.translation.there=MODEL --set baselines.translation.back=MODEL."
        )
    drawn = corpus_sentences(job)
    there = Translator(pivot.there, pivot.there_prompt, job.runtime)
    back = Translator(pivot.back, pivot.back_prompt, job.runtime)
    inputs: list[str] = []
    with job.progress("sentences", len(drawn)) as advance:
        for some in drawn.iter_slices(_AT_A_TIME):
            inputs += back(there(some["sentence"].to_list()))
            advance(len(some))
    del there, back
    train_baseline(job, pair_backbone(job), drawn, inputs, mirrored=True)
