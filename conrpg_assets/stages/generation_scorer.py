"""Section 3.3.3: trains the model behind the mutual generation score."""

from conrpg_assets.stages.borrowing import borrow_model
from conrpg_assets.stages.job import Job
from conrpg_assets.stages.training import pair_backbone, train_on_pairs
from conrpg_assets.store.tables import query
from conrpg_models.errors import ConRPGError


def build(job: Job) -> None:
    if borrow_model(job, "generation_scorer"):
        return
    if not job.database.sql(f"{query('pairs')} LIMIT 1").fetchall():
        raise ConRPGError(
            "No context has two distinct candidates; see the table dropped_candidates. Raise "
            "context_lm.training.examples, or beams or max_tokens under candidates.decoding."
        )
    checkpoint = pair_backbone(job)
    train_on_pairs(job, checkpoint, query("pairs"), job.settings.generation_scorer)
    checkpoint.save(job.output.model)
