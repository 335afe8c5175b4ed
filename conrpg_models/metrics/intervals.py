"""Bootstrap intervals over a benchmark's rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

_RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% percentile interval."""

    value: float
    low: float
    high: float


def estimate(rows: ArrayLike, statistic: Callable[[np.ndarray], float] = np.mean) -> Estimate:
    """For a paired comparison, give the rows' differences."""
    rows, draw = np.asarray(rows), np.random.default_rng(0)
    values = [statistic(rows[draw.integers(len(rows), size=len(rows))]) for _ in range(_RESAMPLES)]
    return Estimate(float(statistic(rows)), *np.quantile(values, [0.025, 0.975]).tolist())
