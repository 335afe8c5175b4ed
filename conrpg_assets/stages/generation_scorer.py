"""Section 3.3.3: trains the model behind the mutual generation score."""

from conrpg_assets.stages.job import Job
from conrpg_assets.stages.training import train_on_pairs
from conrpg_assets.store.tables import query
from conrpg_models.errors import ConRPGError


def build(job: Job) -> None:
    if not job.database.sql(f"{query('pairs')} LIMIT 1").fetchall():
        raise ConRPGError(
            "No context has two distinct candidates; see the table dropped_candidates. Raise "
            "context_lm.training.examples, or beams or max_tokens under candidates.decoding."
        )
    train_on_pairs(job, query("pairs"), job.settings.generation_scorer).save(job.output.model)
