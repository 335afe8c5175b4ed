"""What the stages that train a model share."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

from conrpg_assets.stages.job import Job
from conrpg_assets.store.tables import query
from conrpg_models.context_lm import MAX_SENTENCE_TOKENS
from conrpg_models.controls import Levels, add_controls
from conrpg_models.gates.meaning import Pair, Similarity
from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.network.vocabulary import Vocabulary
from conrpg_models.options import Training
from conrpg_models.pair_examples import pair_examples
from conrpg_models.stored_model import StoredModel
from conrpg_models.swaps import learn_swaps
from conrpg_models.training import Example, Examples, History, train

# Pairs behind the levels of the controls and the output shortlist.
_SAMPLE = 100_000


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
            job.training_runtime,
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


def pair_backbone(job: Job) -> Checkpoint:
    checkpoint = backbone(job, lambda: Vocabulary.load(job.inputs["context_lm"].model))
    checkpoint.ensure_positions(MAX_SENTENCE_TOKENS + 8)
    return checkpoint


def train_on_pairs(
    job: Job, checkpoint: Checkpoint, pairs: str, options: Training, controls: bool = False
) -> list[Pair]:
    """Trains on both directions of the pairs that the query `pairs` gives; returns a sample."""
    job.database.execute(f"CREATE VIEW pairs AS {pairs}")
    sizes = {"training": options.examples, "validation": options.validation_examples}
    for table, count in sizes.items():
        job.database.execute(
            f"CREATE TABLE {table} AS {query('training_pairs')}",
            {"seed": str(job.settings.seed), "held_out": table == "validation", "count": count},
        )

    def texts(table: str, first: int, last: int) -> list[Pair]:
        return job.rows(table, first, last).select("source", "target").rows()

    sample, levels = texts("training", 0, _SAMPLE), None
    if controls:
        add_controls(checkpoint, job.settings.seed)
        levels = Levels(sample)

    def load(table: str, first: int, last: int) -> list[Example]:
        return pair_examples(checkpoint, texts(table, first, last), levels)

    examples = Examples(job.count("training"), partial(load, "training"))
    run_training(job, checkpoint, examples, load("validation", 0, sizes["validation"]), options)
    return sample


def train_paraphraser(job: Job, pairs: str, options: Training) -> None:
    """Goes on from the seed model, if there is one."""
    settings, seed = job.settings, job.inputs.get("seed_model")
    earlier = StoredModel.load(seed.model) if seed and seed.model.exists() else None
    checkpoint = earlier.checkpoint if earlier else pair_backbone(job)
    sample = train_on_pairs(job, checkpoint, pairs, options, settings.controls)
    shortlist = None
    if settings.candidates.shortlist:
        # A BPE vocabulary lists its commonest tokens first.
        common = range(min(settings.candidates.shortlist, checkpoint.vocabulary.size))
        written = checkpoint.vocabulary.encode([target for _, target in sample])
        inherited = earlier.shortlist if earlier else None
        shortlist = sorted(set(common).union(inherited or (), *written))
    cut_at_limit = settings.candidates.decoding.cut_at_limit
    swaps = earlier.swaps if earlier else {}
    # A model's own rewrites would only confirm its slips.
    if settings.gates.enabled and not swaps:
        similarity = Similarity(settings.gates.embedding_model, job.training_runtime)
        swaps = learn_swaps(sample, similarity)
    StoredModel(checkpoint, settings.gates, cut_at_limit, shortlist, swaps).save(job.output.model)
