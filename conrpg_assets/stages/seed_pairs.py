"""Gates the pairs that the seed model will train on. `scored_pairs` reuses the verdicts."""

from conrpg_assets.stages.gating import Gatekeeper, shards_of
from conrpg_assets.stages.job import Job, counts_by


def build(job: Job) -> None:
    shards, gate = shards_of(job.inputs), Gatekeeper(job)
    if not shards or not job.settings.distillation.sentences:
        return
    for index in job.missing_shards("seed_pairs", len(shards)):
        passed, rejected = gate(shards[index])
        job.write("rejected_seed_pairs", rejected, index)
        job.write("seed_pairs", passed, index)
    rejected_counts = counts_by(job.read("rejected_seed_pairs"), "reason")
    job.write_pair_funnel(rejected_counts, job.read("seed_pairs"))
