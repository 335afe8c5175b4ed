"""Section 3.3: every feature of a pair."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from conrpg_models.context_lm import Context, ContextLM
from conrpg_models.gates.meaning import Pair
from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.network.runtime import Runtime
from conrpg_models.scoring.context import ContextScorer
from conrpg_models.scoring.diversity import lexical_diversity, syntactic_diversity
from conrpg_models.scoring.generation import GenerationScorer


class PairScorer:
    def __init__(self, context_lm: Path, generation_scorer: Path, runtime: Runtime) -> None:
        self._context = ContextScorer(ContextLM.load(context_lm), runtime)
        self._generation = GenerationScorer(Checkpoint.load(generation_scorer), runtime)

    def __call__(self, contexts: Sequence[Context], pairs: Sequence[Pair]) -> dict[str, np.ndarray]:
        """The paper's eight features and `fluency`, a column each."""
        return {
            **self._context(contexts, pairs),
            "lexical_diversity": np.array([lexical_diversity(*pair) for pair in pairs]),
            "syntactic_diversity": np.array([syntactic_diversity(*pair) for pair in pairs]),
            **self._generation(pairs),
        }
