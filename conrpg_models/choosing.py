"""Section 3.4: proposes rewrites of single sentences, gates them and ranks those that pass."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from conrpg_models.gates.chain import GateChain, Ration, Verdict
from conrpg_models.gates.meaning import Pair
from conrpg_models.gates.rules import changes_terms
from conrpg_models.merit import change_reward, log_odds
from conrpg_models.network.runtime import Runtime
from conrpg_models.options import MAX_INPUT_TOKENS, Checking, Level
from conrpg_models.scoring.diversity import lexical_diversity
from conrpg_models.sources import Candidate
from conrpg_models.sources.editor import Editor, Effort
from conrpg_models.sources.rewriter import Search
from conrpg_models.stored_model import StoredModel
from conrpg_models.words import wording


@dataclass(frozen=True)
class _Round:
    """One search, for the sentences whose best output so far has a confidence `below` this."""

    below: float
    beams: int
    push: float
    breadth: float = 0.0  # how many of the beams' edits are appraised and recombined
    spare: int = 0  # outputs that pass beyond those asked for, so that there is a choice
    grammar: bool = True


_ROUNDS: dict[Checking, list[_Round]] = {
    "fast": [_Round(1.0, 4, 3.8, grammar=False)],
    "standard": [_Round(1.0, 6, 3.8), _Round(0.4, 6, 5.5, breadth=2.0)],
    "thorough": [
        _Round(1.0, 16, 3.8, breadth=5.0, spare=4),
        _Round(0.6, 16, 5.5, breadth=8.0, spare=4),
    ],
}
_PUSHES = {"low": 0.8, "medium": 1.0, "high": 1.3}
_SPARE_TRIES = 3
# Recombined outputs still face the gates, so the editor need not be sure of them.
_EDITOR_CONFIDENCE = 0.04
_SIMILARITY_WORTH = 4.0


@dataclass(frozen=True)
class Wishes:
    n: int
    wording: Level
    order: Level
    checking: Checking
    keep: tuple[str, ...]
    min_confidence: float


@dataclass(frozen=True)
class Paraphrase:
    text: str
    meaning: float | None  # two-way entailment; None from a model without gates
    diversity: float  # Jaccard distance from the input's words
    confidence: float | None  # the estimated chance that it is sound; None without gates


@dataclass(frozen=True)
class Result:
    source: str
    paraphrases: list[Paraphrase]  # best first
    note: str = ""  # why there are fewer than were asked for, or what was left unchanged


@dataclass
class _Attempt:
    """What has been proposed for one sentence so far."""

    sentence: str
    seen: set[str] = field(default_factory=set)
    rejected: Counter[str] = field(default_factory=Counter)
    merits: dict[Paraphrase, float] = field(default_factory=dict)

    def is_new(self, text: str) -> bool:
        key = wording(text)
        known = key in self.seen or key in ("", wording(self.sentence))
        self.seen.add(key)
        return not known

    def confidence(self) -> float:
        return max((one.confidence or 1.0 for one in self.merits), default=0.0)

    def result(self, wishes: Wishes) -> Result:
        sure = [one for one in self.merits if (one.confidence or 1.0) >= wishes.min_confidence]
        best = sorted(sure, key=self.merits.__getitem__, reverse=True)[: wishes.n]
        rejected = self.rejected + Counter(min_confidence=len(self.merits) - len(sure))
        reasons = ", ".join(f"{count} for {why}" for why, count in rejected.most_common())
        note = f"rejected: {reasons}" if reasons else "the model proposed no other wording"
        return Result(self.sentence, best, note if len(best) < wishes.n else "")


class Chooser:
    def __init__(self, model: StoredModel, runtime: Runtime) -> None:
        self._gates, self._vocabulary = GateChain(model.gates, runtime), model.checkpoint.vocabulary
        self._editor = Editor(model, self._gates, runtime)

    def __call__(self, sentences: Sequence[str], wishes: Wishes) -> list[Result]:
        sizes = dict(zip(sentences, self._vocabulary.encode(sentences), strict=True))
        attempts = {
            s: _Attempt(s) for s, tokens in sizes.items() if len(tokens) <= MAX_INPUT_TOKENS
        }
        for one in _ROUNDS[wishes.checking]:
            if weak := [
                attempt for attempt in attempts.values() if attempt.confidence() < one.below
            ]:
                proposals = self._propose([attempt.sentence for attempt in weak], one, wishes)
                wanted = wishes.n + one.spare
                ration = Ration(wanted + _SPARE_TRIES, wanted, one.grammar)
                self._judge(weak, proposals, ration, wishes)
        too_long = f"the sentence has over {MAX_INPUT_TOKENS} tokens"
        return [
            attempts[s].result(wishes) if s in attempts else Result(s, [], too_long)
            for s in sentences
        ]

    def _propose(self, sentences: list[str], one: _Round, wishes: Wishes) -> list[list[Candidate]]:
        width, push = max(one.beams, 2 * wishes.n), one.push * _PUSHES[wishes.wording]
        search = Search(width, push, wishes.wording, wishes.order, wishes.keep)
        beams = self._editor.rewrite(sentences, search)
        if not (one.breadth and self._gates.options.enabled):
            return beams
        edited = self._editor.recombine(
            sentences, beams, search, Effort(one.breadth, width, _EDITOR_CONFIDENCE)
        )
        return [first + second for first, second in zip(edited, beams, strict=True)]

    def _judge(
        self,
        attempts: list[_Attempt],
        proposals: list[list[Candidate]],
        ration: Ration,
        wishes: Wishes,
    ) -> None:
        pairs, owners = [], []
        for attempt, candidates in zip(attempts, proposals, strict=True):
            for candidate in filter(lambda one: attempt.is_new(one.text), candidates):
                if changes_terms(attempt.sentence, candidate.text, wishes.keep):
                    attempt.rejected["kept terms"] += 1
                else:
                    pairs.append((attempt.sentence, candidate.text))
                    owners.append(attempt)

        def merit(row: int, verdict: Verdict) -> float:
            if verdict.similarity is None:
                return -row  # without gates, the beams' own order
            reward = change_reward(pairs[row], wishes.wording, wishes.order)
            return log_odds(pairs[row], verdict) + _SIMILARITY_WORTH * verdict.similarity + reward

        verdicts = self._gates(pairs, [sentence for sentence, _ in pairs], ration, merit)
        for row, (pair, attempt, verdict) in enumerate(zip(pairs, owners, verdicts, strict=True)):
            if verdict.reason is None:
                attempt.merits[_scored(pair, verdict)] = merit(row, verdict)
            elif verdict.reason != "not_tried":
                attempt.rejected[verdict.reason] += 1


def _scored(pair: Pair, verdict: Verdict) -> Paraphrase:
    is_gated = verdict.entailment is not None
    confidence = 1 / (1 + math.exp(-log_odds(pair, verdict))) if is_gated else None
    return Paraphrase(pair[1], verdict.entailment, lexical_diversity(*pair), confidence)
