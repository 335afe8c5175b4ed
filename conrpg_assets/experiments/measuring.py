"""A scorecard in the forms that MLflow, DuckDB and the terminal take."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from conrpg_assets.settings.schema import Settings
from conrpg_models.metrics import Case

if TYPE_CHECKING:
    from conrpg_models.metrics.scorecard import ModelMetric, Scorecard

TITLES = {
    "ibleu": "iBLEU",
    "ibleu_over_copy": "iBLEU over copying",
    "ibleu_08": "iBLEU, alpha 0.8",
    "bleu": "BLEU",
    "self_bleu": "self-BLEU",
    "rouge1": "ROUGE-1",
    "rouge2": "ROUGE-2",
    "sacrebleu": "corpus sacreBLEU",
    "bert_ibleu": "BERT-iBLEU",
    "good_rate": "good rate",
}
_SCORED_BY_ROW = [name for name in TITLES if name not in ("ibleu_over_copy", "sacrebleu")]


def set_names(paths: Sequence[str]) -> list[str]:
    """quora/test.jsonl.gz is quora_test."""
    names: list[str] = []
    for path in (Path(path).absolute() for path in paths):
        name = re.sub(r"[\W_]+", "_", f"{path.parent.name}_{path.name.partition('.')[0]}")
        names.append(f"{name}_{len(names) + 1}" if name in ("held_out", *names) else name)
    return names


def model_metrics(settings: Settings) -> dict[str, ModelMetric]:
    options = settings.evaluation
    if not options.model_rows or not (options.judge or options.bert_score_model):
        return {}
    from conrpg_assets.model_process import prepare_for_models
    from conrpg_models.metrics.bert_ibleu import BertIBLEU
    from conrpg_models.metrics.judge import Judge
    from conrpg_models.network.runtime import choose_runtime

    prepare_for_models()
    runtime, metrics = choose_runtime(settings.compute), dict[str, "ModelMetric"]()
    if options.bert_score_model:
        layers = options.bert_score_layers
        metrics["bert_ibleu"] = BertIBLEU(options.bert_score_model, layers, runtime)
    if options.judge:
        metrics["good_rate"] = Judge(options.judge, runtime)
    return metrics


def flat_metrics(summary: Mapping[str, Any], prefix: str = "") -> dict[str, float]:
    """Such as ibleu, ibleu.low, ibleu.high and copy.ibleu."""
    flat = {name: value for name, value in summary.items() if isinstance(value, int | float)}
    for name, (low, high) in summary["intervals"].items():
        flat |= {f"{name}.low": low, f"{name}.high": high}
    if "copy" in summary:
        flat |= flat_metrics(summary["copy"], "copy.")
    return {prefix + name: value for name, value in flat.items()}


def with_interval(flat: Mapping[str, float], name: str) -> str:
    if name not in flat:
        return ""
    return f"{flat[name]:.2f} ({flat[f'{name}.low']:.2f} to {flat[f'{name}.high']:.2f})"


def row_table(
    cases: Sequence[Case], outputs: Sequence[str | None], card: Scorecard
) -> pl.DataFrame:
    texts = pl.DataFrame(
        [(c.source, o or None, list(c.references)) for c, o in zip(cases, outputs, strict=True)],
        schema={"source": pl.String, "output": pl.String, "references": pl.List(pl.String)},
        orient="row",
    )
    return texts.with_row_index("row").with_columns(
        pl.Series(name, card.system.rows.get(name, [None] * len(cases)), pl.Float64).fill_nan(None)
        for name in _SCORED_BY_ROW
    )
