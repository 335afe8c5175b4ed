"""Section 3.4, supervised: the paraphraser goes on training, on labelled pairs."""

import gc
from dataclasses import replace

import polars as pl

from conrpg_assets.stages.draws import Draw
from conrpg_assets.stages.job import Job, counts_by
from conrpg_assets.stages.supervised import supervised
from conrpg_assets.stages.training import draw_pairs, loader, run_training, shortlist_for
from conrpg_models.benchmark_decoding import BeamSearch, best_choice
from conrpg_models.errors import ConRPGError
from conrpg_models.gates.meaning import Pair
from conrpg_models.options import Training
from conrpg_models.pair_examples import pair_examples
from conrpg_models.stored_model import StoredModel
from conrpg_models.training import Examples


def build(job: Job) -> None:
    options = job.settings.finetuning
    if not options.pairs:
        return
    data = supervised(job.settings)
    kept = data.pairs.filter(outcome="kept").drop("outcome")
    job.write_funnel({"pairs": {"kept": 0, **counts_by(data.pairs.lazy(), "outcome")}})
    if kept.is_empty():
        raise ConRPGError(
            f"No pair of {options.pairs} is left to train on: each is a copy, or shares a "
            "sentence with the validation or evaluation rows."
        )
    job.write("finetuning_pairs", kept)
    job.database.register("pairs", kept)
    most = options.training.examples
    drawn = draw_pairs(job, most, options.both_directions, held_out=False, share=0)
    validation = [(case.source, case.references[0]) for case in data.validation]
    validation = validation[: options.training.validation_examples]

    epochs = max(1, min(options.training.epochs, most // drawn.count))
    chosen = _search(job, replace(options.training, epochs=epochs), drawn, validation)
    model = _trained(job, chosen, drawn, drawn.count, validation, keep_best=True)
    written = drawn.rows()["target"].to_list()
    model = replace(model, shortlist=shortlist_for(job, model.checkpoint, written, model))

    job.log("Choosing the benchmark decoding on the validation rows.")
    model.checkpoint.model.requires_grad_(False)
    search = BeamSearch(model, job.runtime, job.settings.evaluation.beams)
    choice, ibleu = best_choice(data.validation, search([c.source for c in data.validation]))
    replace(model, beam_choice=choice).save(job.output.model)
    job.metrics |= {
        "learning_rate": chosen.learning_rate,
        "batch_tokens": chosen.batch_tokens,
        "validation_ibleu": round(ibleu, 2),
    }
    card = (job.inputs["paraphrase_model"].model / "README.md").read_text()
    added = f"This copy was then fine-tuned on {len(kept):,} labelled pairs, whose licence applies."
    (job.output.model / "README.md").write_text(f"{card}\n## Fine-tuning\n\n{added}\n")


def _search(job: Job, best: Training, drawn: Draw, validation: list[Pair]) -> Training:
    """The learning rate, then the batch size, each by the validation loss after a short trial."""
    options, losses = job.settings.finetuning, dict[Training, float]()
    count = min(options.trial_examples, drawn.count)

    def loss(trial: Training) -> float:
        if trial not in losses:
            part = job.output.part("finetuning_trials", len(losses))
            if not part.exists():
                job.log(f"Trying learning rate {trial.learning_rate}, batch {trial.batch_tokens}.")
                state = f"trial_{len(losses)}"
                _trained(job, replace(trial, epochs=1), drawn, count, validation, state=state)
                row = {
                    "learning_rate": trial.learning_rate,
                    "batch_tokens": trial.batch_tokens,
                    "validation_loss": job.metrics["final_validation_loss"],
                }
                job.write("finetuning_trials", pl.DataFrame([row]), len(losses))
            losses[trial] = pl.read_parquet(part, glob=False)["validation_loss"].item()
        return losses[trial]

    # The values under `training` are tried first.
    rates = [replace(best, learning_rate=rate) for rate in options.learning_rates]
    best = min([best, *rates], key=loss) if rates else best
    sizes = [replace(best, batch_tokens=size) for size in options.batch_sizes]
    return min([best, *sizes], key=loss) if sizes else best


def _trained(
    job: Job,
    options: Training,
    drawn: Draw,
    count: int,
    validation: list[Pair],
    keep_best: bool = False,
    state: str = "training",
) -> StoredModel:
    gc.collect()
    model = StoredModel.load(job.inputs["paraphrase_model"].model)
    examples = Examples(count, loader(drawn, model.checkpoint))
    held_out = pair_examples(model.checkpoint, validation)
    run_training(job, model.checkpoint, examples, held_out, options, keep_best, state)
    return model
