"""Gates the pairs that the seed model will train on. `scored_pairs` reuses the verdicts."""

from conrpg_assets.stages.gating import Gatekeeper
from conrpg_assets.stages.graph import STAGES
from conrpg_assets.stages.job import Job, counts_by
from conrpg_assets.stages.shards import borrow_shards, shards_of


def build(job: Job) -> None:
    shards, gate = shards_of(job.inputs), Gatekeeper(job)
    if not shards or not job.settings.distillation.sentences:
        return
    alike = STAGES[job.asset].siblings_alike(job.request, job.output)
    borrow_shards(job, alike, ("rejected_seed_pairs", "seed_pairs"))
    for index in job.missing_shards("seed_pairs", len(shards)):
        passed, rejected = gate(shards[index])
        job.write("rejected_seed_pairs", rejected, index)
        job.write("seed_pairs", passed, index)
    rejected_counts = counts_by(job.read("rejected_seed_pairs"), "reason")
    job.write_pair_funnel(rejected_counts, job.read("seed_pairs"))
