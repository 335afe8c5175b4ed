"""Runs the user's scorers and gates. Each gives a column, computed once for the scored pairs."""

import math
from collections.abc import Callable
from functools import cache

import polars as pl

from conrpg_assets.readers.functions import function_identity, load_function
from conrpg_assets.settings.schema import column_of
from conrpg_assets.stages.gating import pairs_in
from conrpg_assets.stages.job import Job
from conrpg_models.errors import ConRPGError


class OwnColumns:
    def __init__(self, job: Job) -> None:
        self._job, ranking = job, job.settings.ranking
        self._kinds = dict.fromkeys(ranking.scorers, float) | dict.fromkeys(ranking.gates, bool)
        self._load = cache(load_function)

    def write(self) -> None:
        """The table `own_columns`, in the parts and the order of `pair_features`."""
        job = self._job
        if not self._kinds:
            return
        pairs, donors = job.inputs["scored_pairs"], {}
        for function, kind in self._kinds.items():
            note = f"function.{column_of(function)}"
            job.notes[note] = f"{kind.__name__} {function_identity(function)}"
            for other in job.output.siblings():
                same_code = other.manifest["notes"].get(note) == job.notes[note]
                if same_code and other.inputs()["scored_pairs"] == pairs:
                    donors[function] = other
        job.metrics["columns_computed"] = len(self._kinds) - len(donors)
        for index in job.missing_shards("own_columns", len(pairs.parts("pair_features"))):
            part = pl.read_parquet(pairs.part("pair_features", index), glob=False)
            columns = [
                pl.read_parquet(donors[f].part("own_columns", index), glob=False)[column_of(f)]
                if f in donors
                else self._column(f, part)
                for f in self._kinds
            ]
            job.write(
                "own_columns", part.select("context_id", "pair_key", "source_b", *columns), index
            )

    def scores(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Any pairs, with the scorers' columns."""
        return pairs.with_columns(
            self._column(f, pairs) for f in self._job.settings.ranking.scorers
        )

    def _column(self, function: str, pairs: pl.DataFrame) -> pl.Series:
        call, kind, values = self._load(function), self._kinds[function], []
        for pair in pairs_in(pairs):
            try:
                values.append(_checked(call(*pair), kind))
            except Exception as error:
                raise ConRPGError(f"{function} failed on {pair!r}: {error!r}") from None
        return pl.Series(column_of(function), values, pl.Boolean if kind is bool else pl.Float64)


def _checked(value: float | None, kind: Callable[[float], float]) -> float:
    # A forgotten `return` would otherwise reject every pair.
    if value is None or not math.isfinite(value):
        raise ValueError(f"it returned {value!r}")
    return kind(value)
