"""Every metric of one system on one benchmark, beside those of copying the input."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from conrpg_models.metrics import Case
from conrpg_models.metrics.intervals import Estimate, estimate
from conrpg_models.metrics.lexical import corpus_sacrebleu, lexical_scores, sacrebleu_counts
from conrpg_models.metrics.protocol import restored

# Scores (source, output) pairs with a model.
ModelMetric = Callable[[Sequence[tuple[str, str]]], list[float]]


@dataclass(frozen=True)
class Scores:
    rows: dict[str, np.ndarray]  # each row's score by metric; NaN outside a model's sample
    overall: dict[str, Estimate]

    def summary(self) -> dict[str, Any]:
        return {
            **{name: round(one.value, 2) for name, one in self.overall.items()},
            "intervals": {
                name: [round(one.low, 2), round(one.high, 2)] for name, one in self.overall.items()
            },
        }


@dataclass(frozen=True)
class Scorecard:
    system: Scores
    copy: Scores
    counts: dict[str, int]

    def summary(self) -> dict[str, Any]:
        return {**self.counts, **self.system.summary(), "copy": self.copy.summary()}


def scorecard(
    cases: Sequence[Case],
    outputs: Sequence[str | None],
    model_metrics: Mapping[str, ModelMetric],
    sample_size: int,
) -> Scorecard:
    """An input with no output counts as a copy. Models score a fixed random sample of rows."""
    sources = [case.source for case in cases]
    filled = [(output or "").strip() or one for one, output in zip(sources, outputs, strict=True)]
    sample = random.Random(0).sample(range(len(cases)), min(sample_size, len(cases)))
    system, copy = (_scores(cases, texts, model_metrics, sample) for texts in (filled, sources))
    if "ibleu" in system.rows:
        system.overall["ibleu_over_copy"] = estimate(system.rows["ibleu"] - copy.rows["ibleu"])
    counts = {
        "rows": len(cases),
        "answered": sum(bool(output and output.strip()) for output in outputs),
        "model_rows": len(sample) if model_metrics else 0,
    }
    return Scorecard(system, copy, counts)


def _scores(
    cases: Sequence[Case],
    outputs: Sequence[str],
    model_metrics: Mapping[str, ModelMetric],
    sample: list[int],
) -> Scores:
    both = list(zip(cases, outputs, strict=True))
    lexical = [lexical_scores(case.source, output, case.references) for case, output in both]
    rows = {name: np.array([row[name] for row in lexical]) for name in lexical[0]}
    overall = {name: estimate(values) for name, values in rows.items()}
    if "bleu" in rows:
        counts = [sacrebleu_counts(output, case.references) for case, output in both]
        overall["sacrebleu"] = estimate(counts, corpus_sacrebleu)
    pairs = [(restored(cases[row].source), restored(outputs[row])) for row in sample]
    for name, metric in model_metrics.items():
        rows[name] = np.full(len(cases), np.nan)
        rows[name][sample] = metric(pairs)
        overall[name] = estimate(rows[name][sample])
    return Scores(rows, overall)
