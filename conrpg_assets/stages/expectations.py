"""Runs Great Expectations suites on one part of a table at a time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Range:
    """A column, and the values that `mostly` of its rows must have."""

    column: str
    low: float | None = None
    high: float | None = None
    mostly: float = 1.0

    def __str__(self) -> str:
        bounds = {"at least": self.low, "at most": self.high}
        limits = " and ".join(f"{word} {x:g}" for word, x in bounds.items() if x is not None)
        return f"{self.column} of {limits}"


class Validator:
    def __init__(self) -> None:
        # Imported here: it takes seconds, and a stored verdict does not need it.
        import great_expectations as gx
        from great_expectations.data_context.types.base import ProgressBarsConfig

        self._gx = gx
        context = gx.get_context(mode="ephemeral")
        context.variables.progress_bars = ProgressBarsConfig(globally=False)
        asset = context.data_sources.add_pandas("conrpg").add_dataframe_asset("selected_pairs")
        self._parts = asset.add_batch_definition_whole_dataframe("part")

    def rows_outside(self, frame: Any, name: str, ranges: Sequence[Range]) -> Counter[Range]:
        """Counts and not verdicts, because `mostly` holds for the whole table."""
        between = self._gx.expectations.ExpectColumnValuesToBeBetween
        suite = self._gx.ExpectationSuite(
            name, [between(column=r.column, min_value=r.low, max_value=r.high) for r in ranges]
        )
        report = self._parts.get_batch({"dataframe": frame}).validate(suite, result_format="BASIC")
        # A null or NaN passes an expectation, so missing values are counted too.
        outside = {
            one.expectation_config.kwargs["column"]: (
                one.result["unexpected_count"] + one.result["missing_count"]
            )
            for one in report.results
        }
        return Counter({r: outside[r.column] for r in ranges})
