"""Section 3.4: proposes rewrites of single sentences, gates them and ranks those that pass."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from conrpg_models.gates.chain import GateChain, Ration, Verdict
from conrpg_models.gates.rules import changes_terms
from conrpg_models.network.runtime import Runtime
from conrpg_models.options import Checking, Level
from conrpg_models.scoring.diversity import lexical_diversity
from conrpg_models.sources import Candidate
from conrpg_models.sources.editor import Editor, Effort
from conrpg_models.sources.rewriter import Search
from conrpg_models.stored_model import StoredModel
from conrpg_models.words import wording

MAX_INPUT_TOKENS = 128


@dataclass(frozen=True)
class _Round:
    """One search, for the sentences that have no paraphrase yet."""

    beams: int
    push: float
    breadth: float  # how many edits are appraised
    spare: int = 0  # outputs that pass beyond those asked for, so that there is a choice
    grammar: bool = True


_ROUNDS: dict[Checking, list[_Round]] = {
    "fast": [_Round(2, 3.0, 2.0, grammar=False)],
    "standard": [_Round(4, 3.0, 3.0), _Round(8, 4.5, 3.0)],
    "thorough": [_Round(12, 3.0, 8.0, spare=3), _Round(24, 4.5, 12.0, spare=3)],
}
_PUSHES = {"low": 0.8, "medium": 1.0, "high": 1.3}
# Outputs proposed for each one that is asked for.
_OFFERED = 4
_ENTAILMENT_WORTH, _GRAMMAR_WORTH = 5.0, 0.1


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

    def result(self, n: int) -> Result:
        best = sorted(self.merits, key=self.merits.__getitem__, reverse=True)[:n]
        reasons = ", ".join(f"{count} for {why}" for why, count in self.rejected.most_common())
        note = f"rejected: {reasons}" if reasons else "no other wording reached min_confidence"
        return Result(self.sentence, best, note if len(best) < n else "")


class Chooser:
    def __init__(self, model: StoredModel, runtime: Runtime) -> None:
        self._gates, self._vocabulary = GateChain(model.gates, runtime), model.checkpoint.vocabulary
        self._edit = Editor(model, self._gates, runtime)

    def __call__(self, sentences: Sequence[str], wishes: Wishes) -> list[Result]:
        sizes = dict(zip(sentences, self._vocabulary.encode(sentences), strict=True))
        attempts = {
            s: _Attempt(s) for s, tokens in sizes.items() if len(tokens) <= MAX_INPUT_TOKENS
        }
        for one in _ROUNDS[wishes.checking]:
            if not (empty := [attempt for attempt in attempts.values() if not attempt.merits]):
                break
            beams, push = max(one.beams, wishes.n + 1), one.push * _PUSHES[wishes.wording]
            search = Search(beams, push, wishes.wording, wishes.order, wishes.keep)
            wanted = wishes.n + one.spare
            breadth, offered = max(one.breadth, wishes.n / 2), _OFFERED * max(wanted, 2)
            effort = Effort(breadth, offered, wishes.min_confidence)
            proposals = self._edit([attempt.sentence for attempt in empty], search, effort)
            self._judge(empty, proposals, Ration(wanted + _OFFERED, wanted, one.grammar), wishes)
        too_long = f"the sentence has over {MAX_INPUT_TOKENS} tokens"
        return [
            attempts[s].result(wishes.n) if s in attempts else Result(s, [], too_long)
            for s in sentences
        ]

    def _judge(
        self,
        attempts: list[_Attempt],
        proposals: list[list[Candidate]],
        ration: Ration,
        wishes: Wishes,
    ) -> None:
        pairs, offers = [], []
        for attempt, candidates in zip(attempts, proposals, strict=True):
            for candidate in filter(lambda one: attempt.is_new(one.text), candidates):
                if changes_terms(attempt.sentence, candidate.text, wishes.keep):
                    attempt.rejected["kept terms"] += 1
                    continue
                pairs.append((attempt.sentence, candidate.text))
                offers.append((attempt, candidate))
        merits = [candidate.merit for _, candidate in offers]
        verdicts = self._gates(pairs, [sentence for sentence, _ in pairs], ration, merits)
        for pair, (attempt, candidate), verdict in zip(pairs, offers, verdicts, strict=True):
            if verdict.reason is None:
                scores = verdict.entailment, lexical_diversity(*pair), candidate.confidence
                attempt.merits[Paraphrase(pair[1], *scores)] = candidate.merit + _soundness(verdict)
            elif verdict.reason != "not_tried":
                attempt.rejected[verdict.reason] += 1


def _soundness(verdict: Verdict) -> float:
    """A likelier sentence is no better: it is often one that says less."""
    grammar = min(verdict.grammar or 0.0, 0.0)
    return _ENTAILMENT_WORTH * (verdict.entailment or 0.0) + _GRAMMAR_WORTH * grammar
