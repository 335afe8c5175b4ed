"""Section 3.3.3, Eq. 3: how easily each sentence of a pair is generated from the other."""

from collections.abc import Sequence

import numpy as np

from conrpg_models.gates.meaning import Pair
from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.network.runtime import Runtime
from conrpg_models.network.transformer import Transformer
from conrpg_models.pair_examples import pair_examples
from conrpg_models.scoring.likelihood import mean_log_probabilities


class GenerationScorer:
    def __init__(self, checkpoint: Checkpoint, runtime: Runtime) -> None:
        self._network = Transformer(checkpoint, runtime)

    def __call__(self, pairs: Sequence[Pair]) -> dict[str, np.ndarray]:
        """`generation_ab` is the per-token log-probability of b given a."""
        examples = pair_examples(self._network.checkpoint, [*pairs, *((b, a) for a, b in pairs)])
        forward, backward = np.reshape(mean_log_probabilities(self._network, examples), (2, -1))
        return {"generation_ab": forward, "generation_ba": backward}
