"""Section 3.3.1: how differently two sentences fit one context."""

from collections.abc import Sequence

import numpy as np

from conrpg_models.context_lm import Context, ContextLM, Objective
from conrpg_models.gates.meaning import Pair
from conrpg_models.network.runtime import Runtime
from conrpg_models.network.transformer import Transformer
from conrpg_models.scoring.likelihood import mean_log_probabilities

_FEATURES = {
    "context_l2r": Objective.LEFT_TO_RIGHT,
    "context_r2l": Objective.RIGHT_TO_LEFT,
    "context_left": Objective.LEFT_CONTEXT,
    "context_right": Objective.RIGHT_CONTEXT,
}


class ContextScorer:
    def __init__(self, lm: ContextLM, runtime: Runtime) -> None:
        self._lm, self._network = lm, Transformer(lm.checkpoint, runtime)

    def __call__(self, contexts: Sequence[Context], pairs: Sequence[Pair]) -> dict[str, np.ndarray]:
        """The four context features, and `fluency`: the less likely sentence's own score."""
        # Each sentence is scored once in its context, however many pairs it is in.
        rows: dict[tuple[Context, str], int] = {}
        members = [
            [rows.setdefault((context, sentence), len(rows)) for sentence in pair]
            for context, pair in zip(contexts, pairs, strict=True)
        ]
        sides = self._lm.sides([context for context, _ in rows])
        sentences = self._network.vocabulary.encode([sentence for _, sentence in rows])
        examples = [
            self._lm.example(side, sentence, objective)
            for side, sentence in zip(sides, sentences, strict=True)
            for objective in _FEATURES.values()
        ]
        scores = np.reshape(mean_log_probabilities(self._network, examples), (-1, len(_FEATURES)))
        first, second = scores[np.array(members, dtype=int).reshape(-1, 2).T]
        differences = dict(zip(_FEATURES, np.abs(first - second).T, strict=True))
        return {**differences, "fluency": np.minimum(first[:, 0], second[:, 0])}
