"""How much a paraphrase changes, as the token that starts the decoder (Bandel et al., 2022).

Training marks each pair with the levels of its own two diversity scores. The middle levels keep
the usual start token, so a checkpoint needs no mark in plain transformers.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
import torch

from conrpg_models.gates.meaning import Pair
from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.options import LEVELS, Level
from conrpg_models.scoring.diversity import lexical_diversity, syntactic_diversity

# The shares of the training pairs that lie below the medium level, and below the high one.
_EDGES = (0.25, 0.75)
_MARKS = {
    (wording, order): f"<wording_{wording}_order_{order}>"
    for wording, order in product(LEVELS, LEVELS)
    if not wording == order == "medium"
}


def add_controls(checkpoint: Checkpoint, seed: int) -> None:
    """Marks differ along one direction for each control, so what one level learns helps all."""
    if _MARKS["low", "low"] not in checkpoint.vocabulary.marks:
        torch.manual_seed(seed)
        steps = torch.tensor([[LEVELS.index(level) - 1.0 for level in pair] for pair in _MARKS])
        directions = torch.randn(2, checkpoint.model.config.d_model)
        checkpoint.add_marks(list(_MARKS.values()), steps @ directions)


def start_for(checkpoint: Checkpoint, wording: Level, order: Level) -> list[int]:
    """A model that was trained without controls starts as usual."""
    mark = checkpoint.vocabulary.marks.get(_MARKS.get((wording, order), ""))
    return checkpoint.start if mark is None else [*checkpoint.start[:-1], mark]


class Levels:
    """Where a pair's scores fall among those of the training pairs."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self._edges = np.quantile([_scores(pair) for pair in pairs], _EDGES, axis=0).T

    def __call__(self, pair: Pair) -> tuple[Level, Level]:
        places = map(np.searchsorted, self._edges, _scores(pair))
        wording, order = (LEVELS[int(place)] for place in places)
        return wording, order


def _scores(pair: Pair) -> tuple[float, float]:
    return lexical_diversity(*pair), syntactic_diversity(*pair)
