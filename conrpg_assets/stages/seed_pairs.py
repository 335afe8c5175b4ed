"""Gates the pairs that the seed model will train on. `scored_pairs` reuses the verdicts."""

from conrpg_assets.stages.engine import Host
from conrpg_assets.stages.gating import Gatekeeper, pairs_of
from conrpg_assets.stages.graph import STAGES
from conrpg_assets.stages.job import Job, counts_by
from conrpg_assets.stages.shards import borrow_shards, shards_of

_TABLES = "rejected_seed_pairs", "seed_pairs"


def build(job: Job) -> None:
    shards, gates = shards_of(job.inputs), job.settings.gates
    if not shards or not job.settings.distillation.sentences:
        return

    def start(host: Host) -> Gatekeeper:
        return Gatekeeper(gates, host.runtime)

    borrow_shards(job, STAGES[job.asset].siblings_alike(job.request, job.output), _TABLES)
    job.fill_shards(_TABLES, len(shards), lambda index: pairs_of(job, shards[index]), start)
    rejected_counts = counts_by(job.read("rejected_seed_pairs"), "reason")
    job.write_pair_funnel(rejected_counts, job.read("seed_pairs"))
