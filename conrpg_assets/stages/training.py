"""What the stages that train a model share."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack

from conrpg_assets.stages.job import Job
from conrpg_assets.store.tables import query
from conrpg_models.context_lm import MAX_SENTENCE_TOKENS
from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.network.vocabulary import Vocabulary
from conrpg_models.options import Training
from conrpg_models.pair_examples import pair_examples
from conrpg_models.training import Example, Examples, History, train


def backbone(job: Job, vocabulary: Callable[[], Vocabulary]) -> Checkpoint:
    """The model that training starts from. `vocabulary` is needed only from scratch."""
    shape = job.settings.backbone
    if shape.checkpoint:
        return Checkpoint.load(shape.checkpoint)
    return Checkpoint.from_scratch(shape, vocabulary(), job.settings.seed)


def run_training(
    job: Job,
    checkpoint: Checkpoint,
    examples: Examples,
    validation: Sequence[Example],
    options: Training,
) -> None:
    with ExitStack() as stack:
        advance, shown = None, 0

        def on_step(history: History) -> None:
            nonlocal advance, shown
            # Only the first step tells how far an interrupted attempt had come.
            if advance is None:
                total, shown = examples.count * options.epochs, history.examples
                advance = stack.enter_context(job.progress("examples", total, shown))
            advance(history.examples - shown)
            shown = history.examples

        history = train(
            checkpoint,
            examples,
            validation,
            options,
            job.runtime,
            job.settings.seed,
            job.output.training_state,
            on_step,
        )
    job.curves |= {
        "training_loss": history.training_loss,
        "validation_loss": history.validation_loss,
    }
    job.metrics |= {
        "examples": history.examples,
        "steps": history.steps,
        "tokens_per_second": round(history.tokens / history.seconds),
    }
    if history.validation_loss:
        job.metrics["final_validation_loss"] = history.validation_loss[-1][1]


def train_on_pairs(job: Job, pairs: str, options: Training) -> Checkpoint:
    """Trains on both directions of the pairs that the query `pairs` gives."""
    job.database.execute(f"CREATE VIEW pairs AS {pairs}")
    sizes = {"training": options.examples, "validation": options.validation_examples}
    for table, count in sizes.items():
        job.database.execute(
            f"CREATE TABLE {table} AS {query('training_pairs')}",
            {"seed": str(job.settings.seed), "held_out": table == "validation", "count": count},
        )
    context_lm = job.inputs["context_lm"].model
    checkpoint = backbone(job, lambda: Vocabulary.load(context_lm))
    checkpoint.ensure_positions(MAX_SENTENCE_TOKENS + 8)

    def load(table: str, first: int, last: int) -> list[Example]:
        rows = job.rows(table, first, last)
        return pair_examples(checkpoint, list(zip(rows["source"], rows["target"], strict=True)))

    examples = Examples(job.count("training"), lambda first, last: load("training", first, last))
    run_training(job, checkpoint, examples, load("validation", 0, sizes["validation"]), options)
    return checkpoint
