"""Section 3.3.4: fits the weights of Eq. 4."""

from pathlib import Path

import numpy as np
import polars as pl

from conrpg_assets.readers.preferences import read_labels, read_preferences
from conrpg_assets.settings.schema import PAPER_FEATURES
from conrpg_assets.stages.job import Job
from conrpg_assets.stages.own_columns import OwnColumns
from conrpg_assets.stages.triples import USER, Triples, drawn_triples, users_triples
from conrpg_assets.store.tables import add_view
from conrpg_models.scoring.ranking import accuracy, fit_weights

# With fewer drawn triples than this, a fit is noise.
_FEWEST_TRIPLES = 10
_HOLD_OUT_EVERY = 5
# Beside model-labelled triples, one of the user's counts this many times.
_USERS_SAY = 10


def build(job: Job) -> None:
    settings, features = job.settings.ranking, job.settings.ranking.features
    triples = _triples(job)
    labellers = triples.better["labelled_by"]
    mean, spread = _moments(job, features)
    better, worse = (
        (pairs.select(features).to_numpy().astype(float).reshape(-1, len(features)) - mean) / spread
        for pairs in (triples.better, triples.worse)
    )
    # Triples of one context share pairs, so they are held out together.
    held_out = (triples.better["family"].rank("dense") % _HOLD_OUT_EVERY == 0).to_numpy()
    if USER in labellers or len(better) >= _FEWEST_TRIPLES:
        say = np.where((labellers == USER) & (labellers != USER).any(), _USERS_SAY, 1) * ~held_out
        weights = fit_weights(better.repeat(say, 0), worse.repeat(say, 0))
        source = " and ".join(labellers.unique(maintain_order=True))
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
            labelled_by=labellers,
            held_out=pl.Series(held_out),
        ),
    )
    job.write_funnel({"triples": {"tie": triples.ties, "kept": len(better)}})
    job.notes["labels"] = source
    job.metrics |= {f"weight.{f}": float(w) for f, w in zip(features, weights, strict=True)}
    if held_out.any():
        job.metrics["held_out_triples"] = int(held_out.sum())
        job.metrics["held_out_accuracy"] = accuracy(weights, better[held_out], worse[held_out])


def _triples(job: Job) -> Triples:
    own, given, labels = OwnColumns(job), job.settings.ranking.preferences, job.output.corpus.labels
    own.write()
    add_view(job.database, "built_in", job.inputs["scored_pairs"].parts("pair_features"))
    if parts := job.output.parts("own_columns"):
        add_view(job.database, "own_columns", parts)
        job.database.execute(
            "CREATE OR REPLACE VIEW pair_features AS "
            "FROM built_in JOIN own_columns USING (context_id, pair_key, source_b)"
        )
    rows = read_preferences(Path(given)) if given else []
    rows += [row for row in read_labels(labels) if row not in rows]
    if given:
        return users_triples(job, rows, own)
    return drawn_triples(job) + users_triples(job, rows, own) if rows else drawn_triples(job)


def _moments(job: Job, features: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's mean and standard deviation over the scored pairs."""
    mean, spread = (
        np.array(job.database.sql(f"SELECT {', '.join(terms)} FROM pair_features").fetchall()[0])
        for terms in (
            [f'coalesce({moment}("{f}") FILTER (isfinite("{f}")), 0)' for f in features]
            for moment in ("avg", "stddev_samp")
        )
    )
    # Rounded because the order of a parallel sum is not fixed, and selection must repeat.
    return mean.round(6), np.where(spread.round(6) > 0, spread.round(6), 1.0)
