"""Runs the gates, cheapest first."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from conrpg_models.gates.meaning import Entailment, Pair, Similarity
from conrpg_models.gates.rules import bigram_overlap, broken_rule
from conrpg_models.network.runtime import Runtime
from conrpg_models.options import Gates

# How much cosine a pair may give up for less overlap when pairs queue for the entailment model.
_OVERLAP_COST = 0.1


@dataclass
class Verdict:
    """`reason` is None for a pair that passed. Scores that were not reached are None."""

    overlap: float
    reason: str | None = None
    similarity: float | None = None
    entailment: float | None = None


class GateChain:
    def __init__(self, options: Gates, runtime: Runtime) -> None:
        self._options = options
        if options.enabled:
            self._similarity = Similarity(options.embedding_model, runtime)
            self._entailment = Entailment(options.entailment_model, runtime)

    def __call__(self, pairs: Sequence[Pair], groups: Sequence[Hashable]) -> list[Verdict]:
        """`groups` names each pair's context; a context gets `tries` entailment tests."""
        options = self._options
        verdicts = [Verdict(bigram_overlap(*pair)) for pair in pairs]
        if not options.enabled:
            return verdicts

        def still_open() -> list[int]:
            return [row for row, verdict in enumerate(verdicts) if verdict.reason is None]

        for pair, verdict in zip(pairs, verdicts, strict=True):
            verdict.reason = broken_rule(*pair, options.max_overlap)

        rows = still_open()
        promise = {}
        for row, cosine in zip(rows, self._similarity([pairs[r] for r in rows]), strict=True):
            verdicts[row].similarity = cosine
            promise[row] = cosine - _OVERLAP_COST * verdicts[row].overlap
            if not cosine >= options.min_similarity:
                verdicts[row].reason = "similarity"

        tried: Counter[Hashable] = Counter()
        for row in sorted(still_open(), key=promise.__getitem__, reverse=True):
            tried[groups[row]] += 1
            if tried[groups[row]] > options.tries:
                verdicts[row].reason = "not_tried"

        rows = still_open()
        scores = self._entailment.both_ways([pairs[r] for r in rows], options.min_entailment)
        for row, score in zip(rows, scores, strict=True):
            verdicts[row].entailment = score
            if not score >= options.min_entailment:
                verdicts[row].reason = "entailment"
        return verdicts
