"""Section 3.3.4: models stand in for the paper's annotators, on the same three aspects."""

import math

# Two paraphrases tie when their qualities are this close, as a share of the higher one,
_TIE = 0.03
# or when neither is a paraphrase at all.
_WORTHLESS = 0.01


def meaning(similarity: float, entailment: float) -> float:
    return entailment * max(similarity, 0.0) ** 2


def quality(meaning: float, overlap: float, fluency: float) -> float:
    """A product, so that no aspect makes up for the loss of another.

    The exponents give the three aspects a like spread among pairs that pass the gates.
    `fluency` is a per-token log-probability.
    """
    return meaning * math.sqrt(1 - overlap) * math.exp(0.15 * fluency)


def is_tie(first: float, second: float) -> bool:
    higher = max(first, second)
    return higher < _WORTHLESS or abs(first - second) <= _TIE * higher
