"""How likely an edit is to leave a sentence sound, from four scores of the edited sentence.

The weights are a logistic regression on 683 model-labelled edits of validation sentences. The
scores are taken cheapest first, and after each only the more promising edits go on.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from conrpg_models.edits import Edit
from conrpg_models.gates.chain import GateChain
from conrpg_models.gates.meaning import Pair
from conrpg_models.merit import logit
from conrpg_models.network.transformer import Transformer
from conrpg_models.pair_examples import pair_examples
from conrpg_models.scoring.likelihood import mean_log_probabilities
from conrpg_models.words import words

_INTERCEPT = -1.5
_COVERAGE, _FORWARD, _BACKWARD, _ENTAILMENT = 2.63, 0.26, 0.24, 0.34
# Coverage is 1 where only function words change, which is no proof.
_BEST_COVERAGE = 0.75
# Below this `min_confidence`, the floors between the steps fall with it.
_FULL_FLOORS = 0.1


@dataclass
class Proposal:
    edit: Edit
    pair: Pair  # the sentence without and with the edit
    appeal: float  # what the user's wishes add to its odds in the queue
    log_odds: float = _INTERCEPT

    @property
    def cost(self) -> float:
        """Minus the log-probability that the edit is sound."""
        return float(np.logaddexp(0, -self.log_odds))


class Appraiser:
    def __init__(self, network: Transformer, gates: GateChain) -> None:
        self._network, self._gates = network, gates

    def __call__(
        self, proposals: list[Proposal], breadth: float, min_confidence: float
    ) -> list[Proposal]:
        """About `breadth` edits for each sentence, and as many again for every 16 of its words."""
        copying = self._log_probabilities([(p.pair[0], p.pair[0]) for p in proposals])
        # Each score, how many times `breadth` go on, and the odds that few sound edits fall below.
        steps: list[tuple[Callable[[list[Pair]], Sequence[float]], float, float]] = [
            (self._coverage, 2.6, 0.43),
            (partial(self._forward, copying), 1.5, 0.25),
            (partial(self._backward, copying), 1.0, 0.18),
            (self._entailment, 1.0, 0.1),
        ]
        leniency = min(1.0, min_confidence / _FULL_FLOORS)
        for score, share, floor in steps:
            for one, value in zip(proposals, score([p.pair for p in proposals]), strict=True):
                one.log_odds += value
            hopeful = [one for one in proposals if math.exp(one.log_odds) >= floor * leniency]
            proposals = _best(hopeful, share * breadth)
        return proposals

    def _coverage(self, pairs: list[Pair]) -> list[float]:
        scores = self._gates.similarity(pairs)
        return [_COVERAGE * min(coverage, _BEST_COVERAGE) for _, coverage in scores]

    def _forward(self, copying: dict[Pair, float], pairs: list[Pair]) -> list[float]:
        there = self._log_probabilities(pairs)
        return [_FORWARD * (there[a, b] - copying[a, a]) for a, b in pairs]

    def _backward(self, copying: dict[Pair, float], pairs: list[Pair]) -> list[float]:
        """The way back to the sentence is unlikely once a word is dropped or changes sense."""
        back = self._log_probabilities([(b, a) for a, b in pairs])
        return [_BACKWARD * (back[b, a] - copying[a, a]) for a, b in pairs]

    def _entailment(self, pairs: list[Pair]) -> list[float]:
        return [_ENTAILMENT * logit(one) for one in self._gates.entailment.both_ways(pairs, 0.5)]

    def _log_probabilities(self, pairs: list[Pair]) -> dict[Pair, float]:
        pairs = list(dict.fromkeys(pairs))
        examples = pair_examples(self._network.checkpoint, pairs)
        means = mean_log_probabilities(self._network, examples)
        return {p: m * len(e.target) for p, m, e in zip(pairs, means, examples, strict=True)}


def _best(proposals: list[Proposal], breadth: float) -> list[Proposal]:
    queues: dict[str, list[Proposal]] = defaultdict(list)
    for one in proposals:
        queues[one.pair[0]].append(one)
    kept: list[Proposal] = []
    for sentence, queue in queues.items():
        queue.sort(key=lambda one: one.log_odds + one.appeal, reverse=True)
        kept += queue[: round(breadth * (1 + len(words(sentence)) / 16))]
    return kept
