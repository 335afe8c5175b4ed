"""Section 4: scores the run's last model on held-out sentences, and on evaluation.files."""

import gc
import math
from dataclasses import replace
from itertools import islice
from pathlib import Path

import polars as pl

from conrpg_assets.experiments.measuring import flat_metrics, model_metrics, row_table, set_names
from conrpg_assets.experiments.systems import model_system
from conrpg_assets.readers.pairs import read_cases
from conrpg_assets.settings.schema import Evaluation, Sampling
from conrpg_assets.stages.contexts import draw_contexts
from conrpg_assets.stages.held_back import rows_seen
from conrpg_assets.stages.job import Job
from conrpg_assets.store.corpus import Output
from conrpg_models.metrics import Case
from conrpg_models.metrics.scorecard import scorecard
from conrpg_models.options import Window

_HELD_OUT = "held_out"
# Fixed, so that two runs on one corpus are scored on the same sentences.
_SAMPLING = Sampling(5, 30, 1.0, 0.05, 1.0, 1.0)
_SHARD = 1000


def build(job: Job) -> None:
    settings = job.settings.evaluation
    tuned = job.inputs["finetuned_model"]
    model = tuned if tuned.model.exists() else job.inputs["paraphrase_model"]
    job.notes["model"] = model.asset

    drawn = draw_contexts(job, "validation", settings.held_out, Window(), _SAMPLING)
    unseen = list(map(Case, drawn.rows()["sentence"]))
    files = {
        name: list(islice(read_cases(Path(path), settings.columns), settings.limit))
        for name, path in zip(set_names(settings.files), settings.files, strict=True)
    }
    own = _answer(job, "sample_paraphrases", model, replace(settings, decoding="default"), unseen)
    listed = [c for some in files.values() for c in some]
    given = _answer(job, "benchmark_paraphrases", model, settings, listed)

    gc.collect()
    metrics, outputs = model_metrics(job.settings), iter([*own, *given])
    sets = {_HELD_OUT: unseen, **files} if unseen else files
    for index, (name, cases) in enumerate(sets.items()):
        texts = list(islice(outputs, len(cases)))
        card = scorecard(cases, texts, metrics, settings.model_rows)
        summary = {**card.summary(), "seen_in_training": rows_seen(cases, model)}
        job.metrics |= flat_metrics(summary, f"{name}.")
        rows = row_table(cases, texts, card).insert_column(0, pl.lit(name).alias("set"))
        job.write("evaluation_rows", rows, index)


def _answer(
    job: Job, table: str, model: Output, settings: Evaluation, cases: list[Case]
) -> list[str | None]:
    """Each case's paraphrase, kept in `table` a shard at a time."""
    system = None
    for index in job.missing_shards(table, math.ceil(len(cases) / _SHARD)):
        system = system or model_system(model.model, replace(job.settings, evaluation=settings))
        sources = [case.source for case in cases[index * _SHARD : (index + 1) * _SHARD]]
        columns = {"sentence": sources, "paraphrase": system.answer(sources)}
        job.write(table, pl.DataFrame(columns, schema=dict.fromkeys(columns, str)), index)
    return job.read(table).collect()["paraphrase"].to_list() if cases else []
