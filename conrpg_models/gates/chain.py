"""Runs the gates, cheapest first."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from conrpg_models.gates.grammar import Grammar
from conrpg_models.gates.meaning import Entailment, Pair, Similarity
from conrpg_models.gates.overlap import bigram_overlap
from conrpg_models.gates.rules import broken_rule
from conrpg_models.network.runtime import Runtime
from conrpg_models.options import Gates

# How much cosine a pair may give up for less overlap when pairs queue for the costly gates.
_OVERLAP_COST = 0.1


@dataclass
class Verdict:
    """`reason` is None for a pair that passed. Scores that were not reached are None."""

    overlap: float
    reason: str | None = None
    similarity: float | None = None
    coverage: float | None = None
    entailment: float | None = None
    grammar: float | None = None


@dataclass(frozen=True)
class Ration:
    """A group's pairs meet the costly gates until `enough` have passed or `tries` have met them."""

    tries: int
    enough: int
    grammar: bool = True


class GateChain:
    def __init__(self, options: Gates, runtime: Runtime) -> None:
        self.options = options
        if options.enabled:
            self.similarity = Similarity(options.embedding_model, runtime)
            self.entailment = Entailment(options.entailment_model, runtime)
            self._grammar = options.grammar_model and Grammar(options.grammar_model, runtime)

    def __call__(
        self,
        pairs: Sequence[Pair],
        groups: Sequence[Hashable],
        ration: Ration | None = None,
        priority: Callable[[int, Verdict], float] | None = None,
    ) -> list[Verdict]:
        """`groups` names each pair's context. A `priority` orders its pairs, given their rows."""
        options = self.options
        verdicts = [Verdict(bigram_overlap(*pair)) for pair in pairs]
        if not options.enabled:
            return verdicts
        for pair, verdict in zip(pairs, verdicts, strict=True):
            verdict.reason = broken_rule(*pair, options)

        rows = [row for row, verdict in enumerate(verdicts) if verdict.reason is None]
        promise = {}
        for row, scores in zip(rows, self.similarity([pairs[r] for r in rows]), strict=True):
            verdict = verdicts[row]
            verdict.similarity, verdict.coverage = scores
            if not verdict.similarity >= options.min_similarity:
                verdict.reason = "similarity"
            elif not verdict.coverage >= options.min_coverage:
                verdict.reason = "coverage"
            else:
                verdict.reason = "not_tried"
                own = priority(row, verdict) if priority else -_OVERLAP_COST * verdict.overlap
                promise[row] = verdict.similarity + own

        ration = ration or Ration(options.tries, options.tries)
        queues: dict[Hashable, list[int]] = defaultdict(list)
        for row in sorted(promise, key=promise.__getitem__, reverse=True):
            if len(queues[groups[row]]) < ration.tries:
                queues[groups[row]].append(row)
        known: dict[str, float] = {}
        while turn := [row for queue in queues.values() for row in _due(queue, verdicts, ration)]:
            self._test([pairs[r] for r in turn], [verdicts[r] for r in turn], ration, known)
        return verdicts

    def _test(
        self, pairs: list[Pair], verdicts: list[Verdict], ration: Ration, known: dict[str, float]
    ) -> None:
        floor = self.options.min_entailment
        for verdict, score in zip(verdicts, self.entailment.both_ways(pairs, floor), strict=True):
            verdict.entailment = score
            verdict.reason = None if score >= floor else "entailment"
        if self._grammar and ration.grammar:
            rows = [row for row, verdict in enumerate(verdicts) if verdict.reason is None]
            scores = self._grammar([pairs[row] for row in rows], known)
            for row, score in zip(rows, scores, strict=True):
                verdicts[row].grammar = score
                verdicts[row].reason = None if score >= self.options.min_grammar else "grammar"


def _due(queue: list[int], verdicts: list[Verdict], ration: Ration) -> list[int]:
    passed = sum(verdicts[row].reason is None for row in queue)
    return [row for row in queue if verdicts[row].reason == "not_tried"][: ration.enough - passed]
