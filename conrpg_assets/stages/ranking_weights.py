"""Section 3.3.4: fits the weights of Eq. 4."""

from pathlib import Path

import numpy as np
import polars as pl

from conrpg_assets.settings.schema import PAPER_FEATURES
from conrpg_assets.stages.job import Job
from conrpg_assets.stages.triples import drawn_triples, users_triples
from conrpg_models.scoring.ranking import accuracy, fit_weights

# With fewer drawn triples than this, a fit is noise.
_FEWEST_TRIPLES = 10
_HOLD_OUT_EVERY = 5


def build(job: Job) -> None:
    settings, features = job.settings.ranking, job.settings.ranking.features
    given = settings.preferences
    triples = users_triples(job, Path(given)) if given else drawn_triples(job)
    mean, spread = _moments(job, features)
    better, worse = (
        (pairs.select(features).to_numpy().astype(float).reshape(-1, len(features)) - mean) / spread
        for pairs in (triples.better, triples.worse)
    )
    # Triples of one context share pairs, so they are held out together.
    held_out = (triples.better["family"].rank("dense") % _HOLD_OUT_EVERY == 0).to_numpy()
    if given or len(better) >= _FEWEST_TRIPLES:
        weights, source = fit_weights(better[~held_out], worse[~held_out]), triples.labelled_by
    else:
        weights = np.array([PAPER_FEATURES.get(feature, 1) for feature in features], dtype=float)
        source = "equal weights: too few triples"
    weights = np.array([settings.weights.get(f, w) for f, w in zip(features, weights, strict=True)])
    sources = ["settings" if feature in settings.weights else source for feature in features]

    table = {"feature": features, "weight": weights, "mean": mean, "spread": spread}
    job.write("ranking_weights", pl.DataFrame({**table, "source": sources}))
    job.write(
        "preferences",
        triples.better.select(sentence="anchor", better="other").with_columns(
            worse=triples.worse["other"],
            labelled_by=pl.lit(triples.labelled_by),
            held_out=pl.Series(held_out),
        ),
    )
    job.write_funnel({"triples": {"tie": triples.ties, "kept": len(better)}})
    job.notes["labels"] = source
    job.metrics |= {f"weight.{f}": float(w) for f, w in zip(features, weights, strict=True)}
    if held_out.any():
        job.metrics["held_out_triples"] = int(held_out.sum())
        job.metrics["held_out_accuracy"] = accuracy(weights, better[held_out], worse[held_out])


def _moments(job: Job, features: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's mean and standard deviation over the scored pairs."""
    parts = job.inputs["scored_pairs"].parts("pair_features")
    columns = pl.scan_parquet(parts, glob=False).select(pl.col(features).fill_nan(None))
    mean, spread = (
        frame.fill_null(0.0).collect().to_numpy()[0] for frame in (columns.mean(), columns.std())
    )
    # Rounded because the order of a parallel sum is not fixed, and selection must repeat.
    return mean.round(6), np.where(spread.round(6) > 0, spread.round(6), 1.0)
