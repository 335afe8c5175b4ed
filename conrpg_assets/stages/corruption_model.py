"""Section 4.2: trains the Corruption baseline."""

from conrpg_assets.stages.baselines import corpus_sentences, train_baseline
from conrpg_assets.stages.job import Job
from conrpg_assets.stages.training import pair_backbone
from conrpg_models.baselines.corruption import corrupted


def build(job: Job) -> None:
    drawn, checkpoint = corpus_sentences(job), pair_backbone(job)
    inputs = corrupted(drawn["sentence"].to_list(), checkpoint, job.settings.seed)
    train_baseline(job, checkpoint, drawn, inputs, mirrored=False)
