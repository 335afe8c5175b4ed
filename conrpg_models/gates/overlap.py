"""How much of one sentence's wording another repeats."""

import math
from collections import Counter
from functools import lru_cache

from conrpg_models.english import ARTICLES, standard_form, stem
from conrpg_models.words import words

_LONGEST_PHRASE = 4


@lru_cache(maxsize=8192)
def phrases(sequence: tuple[str, ...]) -> list[Counter[tuple[str, ...]]]:
    """The runs of one word, of two words, and so on."""
    return [
        Counter(sequence[at : at + size] for at in range(len(sequence) - size + 1))
        for size in range(1, _LONGEST_PHRASE + 1)
    ]


@lru_cache(maxsize=4096)
def skeleton(text: str) -> tuple[str, ...]:
    """The words without articles, inflections and spelling, which are no real change."""
    return tuple(stem(standard_form(word)) for word in words(text) if word not in ARTICLES)


def only_drops_words(a: str, b: str) -> bool:
    """True if the shorter sentence is the longer one with words left out."""
    shorter, longer = sorted((skeleton(a), skeleton(b)), key=len)
    rest = iter(longer)
    return all(word in rest for word in shorter)


def bigram_overlap(a: str, b: str) -> float:
    """The share of the shorter sentence's word bigrams that the other has too."""
    first, second = phrases(words(a))[1], phrases(words(b))[1]
    return (first & second).total() / max(1, min(first.total(), second.total()))


def phrase_overlap(a: str, b: str) -> float:
    """Like sentence BLEU, but deleting words or changing articles and endings does not lower it."""
    return max(_shared(words(a), words(b)), _shared(skeleton(a), skeleton(b)))


def _shared(a: tuple[str, ...], b: tuple[str, ...]) -> float:
    shares, absent = [], 0
    for first, second in zip(phrases(a), phrases(b), strict=True):
        if total := min(first.total(), second.total()):
            common = (first & second).total()
            absent += not common
            shares.append((common or 0.5**absent) / total)
    return math.prod(shares) ** (1 / len(shares)) if shares else 1.0
