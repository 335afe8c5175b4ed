"""What the trained baselines share: the corpus, the backbone and the training loop are ours."""

import polars as pl

from conrpg_assets.stages.contexts import draw_contexts
from conrpg_assets.stages.job import Job
from conrpg_assets.stages.training import shortlist_for, train_on_pairs
from conrpg_models.errors import ConRPGError
from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.options import Gates, Window
from conrpg_models.stored_model import StoredModel
from conrpg_models.words import wording


def corpus_sentences(job: Job) -> pl.DataFrame:
    drawn = draw_contexts(job, "train", job.settings.baselines.sentences, Window())
    return drawn.rows().select("context_id", "sentence")


def train_baseline(
    job: Job, checkpoint: Checkpoint, drawn: pl.DataFrame, inputs: list[str], mirrored: bool
) -> None:
    """The model learns to write each drawn sentence from its input. Copies would teach copying."""
    pairs = drawn.select("context_id", sentence_a=pl.Series(inputs), sentence_b="sentence")
    pairs = pairs.filter([wording(a) not in ("", wording(b)) for _, a, b in pairs.rows()])
    if pairs.is_empty():
        raise ConRPGError(f"{job.asset} has nothing to learn from: no sentence was changed.")
    job.write("baseline_pairs", pairs.with_columns(pair_key="context_id"))
    job.metrics["pairs"] = len(pairs)
    job.database.register("made", pairs)
    options = job.settings.paraphrase_model
    sample = train_on_pairs(job, checkpoint, "FROM made", options, mirrored=mirrored)
    shortlist = shortlist_for(job, checkpoint, [target for _, target in sample])
    cut_at_limit = job.settings.candidates.decoding.cut_at_limit
    StoredModel(checkpoint, Gates(enabled=False), cut_at_limit, shortlist).save(job.output.model)
