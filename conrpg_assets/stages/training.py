"""What the stages that train a model share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from torch import Tensor

from conrpg_assets.stages.draws import Draw
from conrpg_assets.stages.engine import Host
from conrpg_assets.stages.job import Job
from conrpg_models.context_lm import MAX_SENTENCE_TOKENS
from conrpg_models.controls import Levels, add_controls
from conrpg_models.errors import ConRPGError
from conrpg_models.gates.meaning import Pair, Similarity
from conrpg_models.loss import Example
from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.network.vocabulary import Vocabulary
from conrpg_models.options import Training
from conrpg_models.pair_examples import pair_examples
from conrpg_models.stored_model import StoredModel
from conrpg_models.swaps import learn_swaps
from conrpg_models.training import Examples, History, train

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
    keep_best: bool = False,
    name: str = "training",
) -> None:
    seed, state_file = job.settings.seed, job.output.state_file(name)

    def fit(host: Host, report: Callable[[int], None]) -> tuple[History, dict[str, Tensor]]:
        history = train(
            checkpoint,
            examples,
            validation,
            options,
            host.runtime,
            seed,
            state_file,
            lambda history: report(history.examples),
            host.compute.checkpoint_seconds,
            keep_best,
        )
        return history, {n: one.data.cpu() for n, one in checkpoint.trained_parameters().items()}

    with _progress(job, examples.count * options.epochs) as report:
        if job.settings.compute.engine == "ray":
            from conrpg_assets.cluster.teaming import fit_on_ray

            history, weights = fit_on_ray(fit, job.host, report, job.log, job.scratch)
            checkpoint.unfreeze(options.train_embeddings, options.frozen_layers)
            for parameter, one in checkpoint.trained_parameters().items():
                one.data.copy_(weights[parameter])
        else:
            history, _ = fit(job.host, report)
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
    if keep_best:
        job.metrics["best_step"] = history.best_step
        job.metrics["final_validation_loss"] = dict(history.validation_loss)[history.best_step]


@contextmanager
def _progress(job: Job, total: int) -> Iterator[Callable[[int], None]]:
    """Yields what takes the count of examples so far."""
    with ExitStack() as stack:
        advance, shown = None, 0

        def report(done: int) -> None:
            nonlocal advance, shown
            # Only the first step tells how far an interrupted attempt had come.
            if advance is None:
                advance, shown = stack.enter_context(job.progress("examples", total, done)), done
            advance(done - shown)
            shown = done

        yield report


def pair_backbone(job: Job) -> Checkpoint:
    checkpoint = backbone(job, lambda: Vocabulary.load(job.inputs["context_lm"].model))
    checkpoint.ensure_positions(MAX_SENTENCE_TOKENS + 8)
    return checkpoint


def draw_pairs(job: Job, count: int, mirrored: bool, held_out: bool, share: float = 0.02) -> Draw:
    """From the view `pairs`: the `share` that is held out, or the rest."""
    options = {"count": count, "mirrored": mirrored, "held_out": held_out, "share": share}
    return job.draw("training_pairs", seed=str(job.settings.seed), **options)


def loader(
    drawn: Draw, checkpoint: Checkpoint, levels: Levels | None = None
) -> Callable[[int, int], list[Example]]:
    return lambda first, last: pair_examples(checkpoint, drawn.rows(first, last).rows(), levels)


def train_on_pairs(
    job: Job,
    checkpoint: Checkpoint,
    pairs: str,
    options: Training,
    controls: bool = False,
    mirrored: bool = True,
) -> list[Pair]:
    """Trains on the pairs that the query `pairs` gives, and returns a sample."""
    job.database.execute(f"CREATE VIEW pairs AS {pairs}")
    drawn = draw_pairs(job, options.examples, mirrored, held_out=False)
    held_out = draw_pairs(job, options.validation_examples, mirrored, held_out=True)
    sample, levels = drawn.rows(0, _SAMPLE).rows(), None
    if not sample:
        raise ConRPGError(f"{job.asset} has no pairs to train on.")
    if controls:
        add_controls(checkpoint, job.settings.seed)
        levels = Levels(sample)
    examples = Examples(drawn.count, loader(drawn, checkpoint, levels))
    validation = loader(held_out, checkpoint, levels)(0, held_out.count)
    run_training(job, checkpoint, examples, validation, options)
    return sample


def shortlist_for(
    job: Job, checkpoint: Checkpoint, targets: list[str], earlier: StoredModel | None = None
) -> list[int] | None:
    if not job.settings.candidates.shortlist:
        return None
    # A BPE vocabulary lists its commonest tokens first.
    common = range(min(job.settings.candidates.shortlist, checkpoint.vocabulary.size))
    inherited = earlier.shortlist if earlier else None
    return sorted(set(common).union(inherited or (), *checkpoint.vocabulary.encode(targets)))


def train_paraphraser(job: Job, pairs: str, options: Training, mirrored: bool = True) -> None:
    """Goes on from the seed model, if there is one."""
    settings, seed = job.settings, job.inputs.get("seed_model")
    earlier = StoredModel.load(seed.model) if seed and seed.model.exists() else None
    checkpoint = earlier.checkpoint if earlier else pair_backbone(job)
    sample = train_on_pairs(job, checkpoint, pairs, options, settings.controls, mirrored)
    shortlist = shortlist_for(job, checkpoint, [target for _, target in sample], earlier)
    cut_at_limit = settings.candidates.decoding.cut_at_limit
    swaps = earlier.swaps if earlier else {}
    # A model's own rewrites would only confirm its slips.
    if settings.gates.enabled and not swaps:
        similarity = Similarity(settings.gates.embedding_model, job.runtime)
        swaps = learn_swaps(sample, similarity)
    StoredModel(checkpoint, settings.gates, cut_at_limit, shortlist, swaps).save(job.output.model)
