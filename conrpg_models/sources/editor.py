"""A trained model's rewrites, taken apart into edits and put together from the safest."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from conrpg_models.edits import Edit, applied, combinations, edits_in
from conrpg_models.english import is_content
from conrpg_models.gates.chain import GateChain
from conrpg_models.gates.overlap import only_drops_words, phrase_overlap
from conrpg_models.gates.rules import changes_terms, damage, is_reworded
from conrpg_models.merit import change_reward
from conrpg_models.network.runtime import Runtime
from conrpg_models.sources import Candidate
from conrpg_models.sources.appraisal import Appraiser, Proposal
from conrpg_models.sources.rewriter import Rewriter, Search
from conrpg_models.sources.substitutes import Substitutes
from conrpg_models.stored_model import StoredModel
from conrpg_models.words import words

# The phrase overlap to aim for, as a share of the gate's limit.
_OVERLAP_SHARE = {"low": 1.0, "medium": 1.0, "high": 0.6}


@dataclass(frozen=True)
class Effort:
    breadth: float  # see `Appraiser`
    outputs: int
    min_confidence: float  # the lowest estimated chance that all of an output's edits are sound


class Editor:
    def __init__(self, model: StoredModel, gates: GateChain, runtime: Runtime) -> None:
        self._limits, self.rewrite = gates.options, Rewriter(model, runtime)
        self._substitutes = Substitutes(self.rewrite.network, model.swaps)
        self._appraise = Appraiser(self.rewrite.network, gates)

    def __call__(
        self, sentences: Sequence[str], search: Search, effort: Effort
    ) -> list[list[Candidate]]:
        """Best first. Without gates, the beams as they are."""
        beams = self.rewrite(sentences, search)
        return self.recombine(sentences, beams, search, effort) if self._limits.enabled else beams

    def recombine(
        self, sentences: Sequence[str], beams: list[list[Candidate]], search: Search, effort: Effort
    ) -> list[list[Candidate]]:
        proposals = [
            proposal
            for row in zip(sentences, beams, self._substitutes(sentences), strict=True)
            for proposal in self._proposals(*row, search, effort)
        ]
        costs: dict[str, dict[Edit, float]] = defaultdict(dict)
        for proposal in self._appraise(proposals, effort.breadth, effort.min_confidence):
            costs[proposal.pair[0]][proposal.edit] = proposal.cost
        return [self._combine(text, costs[text], search, effort) for text in sentences]

    def _proposals(
        self,
        sentence: str,
        beams: list[Candidate],
        substitutes: list[Edit],
        search: Search,
        effort: Effort,
    ) -> Iterator[Proposal]:
        edits = [edit for beam in beams for edit in edits_in(sentence, beam.text)]
        edits += substitutes[: round(effort.breadth * (1 + len(words(sentence)) / 8))]
        # Moved words are a deletion and an insertion, which are sound only together.
        moved = [beam for beam in beams if _moves_words(sentence, beam.text)]
        edits += [Edit(0, len(sentence), beam.text) for beam in moved]
        for text, edit in {applied(sentence, [edit]): edit for edit in reversed(edits)}.items():
            pair = sentence, text
            if not (only_drops_words(*pair) or damage(*pair) or changes_terms(*pair, search.keep)):
                yield Proposal(edit, pair, change_reward(pair, search.wording, search.order))

    def _combine(
        self, sentence: str, costs: dict[Edit, float], search: Search, effort: Effort
    ) -> list[Candidate]:
        def is_enough(text: str, share: float) -> bool:
            aim = share * self._limits.max_phrase_overlap
            return phrase_overlap(sentence, text) <= aim and is_reworded(
                sentence, text, self._limits
            )

        found = [
            one
            for share in {1.0, _OVERLAP_SHARE[search.wording]}
            for one in combinations(sentence, costs, partial(is_enough, share=share))
        ]
        merits = {
            text: change_reward((sentence, text), search.wording, search.order) - cost
            for cost, text in sorted(found, reverse=True)
            if math.exp(-cost) >= effort.min_confidence
        }
        best = sorted(merits, key=merits.__getitem__, reverse=True)
        return list(map(Candidate, best[: effort.outputs]))


def _moves_words(sentence: str, rewrite: str) -> bool:
    shared = set(filter(is_content, words(sentence))) & set(words(rewrite))
    before, after = ([w for w in words(text) if w in shared] for text in (sentence, rewrite))
    return before != after
