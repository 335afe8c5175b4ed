"""Section 3.4: proposes rewrites of single sentences, gates them and ranks those that pass."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from conrpg_models.gates.chain import GateChain, Ration, Verdict
from conrpg_models.gates.rules import changes_terms
from conrpg_models.network.runtime import Runtime
from conrpg_models.options import Checking, Level
from conrpg_models.scoring.diversity import lexical_diversity, syntactic_diversity
from conrpg_models.sources import Candidate
from conrpg_models.sources.rewriter import Rewriter, Search
from conrpg_models.stored_model import StoredModel
from conrpg_models.words import wording

MAX_INPUT_TOKENS = 128


@dataclass(frozen=True)
class _Effort:
    beams: int
    # A search for each, while a sentence has too few paraphrases.
    pushes: tuple[float, ...]
    spare: int  # outputs that pass beyond those asked for, so that there is a choice
    grammar: bool = True


_EFFORTS: dict[Checking, _Effort] = {
    "fast": _Effort(4, (2.0,), spare=0, grammar=False),
    "standard": _Effort(8, (2.0, 3.5), spare=1),
    "thorough": _Effort(16, (2.0, 3.5, 1.0), spare=4),
}
_PUSHES = {"low": 0.8, "medium": 1.0, "high": 1.3}
# What a whole unit of each diversity score adds to an output's merit.
_WORDING_REWARD = {"low": -10.0, "medium": 0.0, "high": 10.0}
_ORDER_REWARD = {"low": -20.0, "medium": 0.0, "high": 20.0}


@dataclass(frozen=True)
class Wishes:
    n: int
    wording: Level
    order: Level
    checking: Checking
    keep: tuple[str, ...]


@dataclass(frozen=True)
class Paraphrase:
    text: str
    meaning: float | None  # two-way entailment; None from a model without gates
    diversity: float  # Jaccard distance from the input's words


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
        note = f"rejected: {reasons}" if reasons else "the model proposed no other wording"
        return Result(self.sentence, best, note if len(best) < n else "")


class Chooser:
    def __init__(self, model: StoredModel, runtime: Runtime) -> None:
        self._rewrite, self._gates = Rewriter(model, runtime), GateChain(model.gates, runtime)

    def __call__(self, sentences: Sequence[str], wishes: Wishes) -> list[Result]:
        sizes = dict(zip(sentences, self._rewrite.vocabulary.encode(sentences), strict=True))
        attempts = {
            s: _Attempt(s) for s, tokens in sizes.items() if len(tokens) <= MAX_INPUT_TOKENS
        }
        effort = _EFFORTS[wishes.checking]
        for push in effort.pushes:
            search = Search(
                max(effort.beams, 2 * wishes.n),
                push * _PUSHES[wishes.wording],
                wishes.wording,
                wishes.order,
                wishes.keep,
            )
            short = [attempt for attempt in attempts.values() if len(attempt.merits) < wishes.n]
            proposals = self._rewrite([attempt.sentence for attempt in short], search)
            ration = Ration(search.beams, wishes.n + effort.spare, effort.grammar)
            self._judge(short, proposals, ration, wishes)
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
        pairs, owners, appeals = [], [], []
        for attempt, candidates in zip(attempts, proposals, strict=True):
            for candidate in filter(lambda one: attempt.is_new(one.text), candidates):
                if changes_terms(attempt.sentence, candidate.text, wishes.keep):
                    attempt.rejected["kept terms"] += 1
                    continue
                pairs.append((attempt.sentence, candidate.text))
                owners.append(attempt)
                appeals.append(_appeal(attempt.sentence, candidate, wishes))
        verdicts = self._gates(pairs, [sentence for sentence, _ in pairs], ration, appeals)
        for pair, attempt, appeal, verdict in zip(pairs, owners, appeals, verdicts, strict=True):
            if verdict.reason is None:
                found = Paraphrase(pair[1], verdict.entailment, lexical_diversity(*pair))
                attempt.merits[found] = appeal + _soundness(verdict)
            elif verdict.reason != "not_tried":
                attempt.rejected[verdict.reason] += 1


def _appeal(sentence: str, candidate: Candidate, wishes: Wishes) -> float:
    """An output's merit before the gates' scores are known, in nats."""
    return (
        (candidate.log_probability or 0.0)
        + _WORDING_REWARD[wishes.wording] * lexical_diversity(sentence, candidate.text)
        + _ORDER_REWARD[wishes.order] * syntactic_diversity(sentence, candidate.text)
    )


def _soundness(verdict: Verdict) -> float:
    scores = (verdict.coverage, 5.0), (verdict.entailment, 10.0), (verdict.grammar, 1.0)
    return sum(weight * score for score, weight in scores if score is not None)
