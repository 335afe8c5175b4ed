"""Beam search without gates, as in the paper's tables: the best beam that is no copy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from conrpg_models.gates.overlap import phrases
from conrpg_models.metrics import Case
from conrpg_models.metrics.protocol import restored, tokens
from conrpg_models.network.runtime import Runtime
from conrpg_models.options import MAX_INPUT_TOKENS, BeamChoice
from conrpg_models.sources import Candidate
from conrpg_models.sources.rewriter import Rewriter, Search
from conrpg_models.stored_model import StoredModel

CHOICES = [BeamChoice(*one) for one in product((0, 3, -3, 10, -10, 30), (0, 10, 30))]
# Beams hold little of a model's probability, so their votes are flattened.
_VOTE_SHARPNESS = 0.3


@dataclass(frozen=True)
class Beams:
    """One sentence's beams, less its copies."""

    texts: list[str]
    features: np.ndarray  # a row a beam: log-probability, closeness and consensus

    def output(self, choice: BeamChoice) -> str | None:
        weights = 1, choice.closeness, choice.consensus
        return self.texts[(self.features @ weights).argmax()] if self.texts else None


class BeamSearch:
    """`shown` makes the model's input from a sentence."""

    def __init__(
        self, model: StoredModel, runtime: Runtime, width: int, shown: Callable[[str], str] = str
    ) -> None:
        self._rewrite, self._shown = Rewriter(model, runtime), shown
        self._search = Search(width, push=0, plain=True)

    def __call__(self, sentences: Sequence[str]) -> list[Beams]:
        shown = [self._shown(restored(sentence)) for sentence in sentences]
        encoded = dict(zip(shown, self._rewrite.vocabulary.encode(shown), strict=True))
        short = [text for text, ids in encoded.items() if len(ids) <= MAX_INPUT_TOKENS]
        found = dict(zip(short, self._rewrite(short, self._search), strict=True))
        return [
            beams_of(sentence, found.get(text, []))
            for sentence, text in zip(sentences, shown, strict=True)
        ]


def beams_of(sentence: str, candidates: Sequence[Candidate]) -> Beams:
    source, split = tuple(tokens(sentence)), [tuple(tokens(one.text)) for one in candidates]
    log_p = np.array([one.log_probability for one in candidates], dtype=float)
    votes = np.exp(_VOTE_SHARPNESS * (log_p - log_p.max(initial=-np.inf)))
    kept = [at for at, words in enumerate(split) if words and words != source]
    features = [
        (
            log_p[at],
            _overlap(split[at], source),
            np.average([_overlap(split[at], other) for other in split], weights=votes),
        )
        for at in kept
    ]
    return Beams([candidates[at].text for at in kept], np.array(features))


def _overlap(a: tuple[str, ...], b: tuple[str, ...]) -> float:
    """The mean share of runs of one to four words that are common to both."""
    runs = zip(phrases(a), phrases(b), strict=True)
    return sum((x & y).total() / max(x.total(), y.total(), 1) for x, y in runs) / 4


def best_choice(cases: Sequence[Case], beams: Sequence[Beams]) -> tuple[BeamChoice, float]:
    """The choice with the highest iBLEU on these validation rows, and that iBLEU."""
    from conrpg_models.metrics.lexical import bleu, ibleu

    totals = np.zeros(len(CHOICES))
    for case, own in zip(cases, beams, strict=True):
        outputs = [own.output(choice) or case.source for choice in CHOICES]
        scores = {o: ibleu(bleu(o, case.references), bleu(o, [case.source])) for o in {*outputs}}
        totals += [scores[output] for output in outputs]
    return CHOICES[totals.argmax()], float(totals.max() / len(cases))
