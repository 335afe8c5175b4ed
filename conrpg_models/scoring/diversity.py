"""Section 3.3.2, Eq. 2: how differently two sentences are worded and ordered."""

from collections import defaultdict
from statistics import fmean

from conrpg_models.words import words


def lexical_diversity(a: str, b: str) -> float:
    """The Jaccard distance between the sets of words. Eq. 2 prints the similarity by mistake."""
    first, second = set(words(a)), set(words(b))
    return 1 - len(first & second) / len(first | second) if first or second else 0.0


def syntactic_diversity(a: str, b: str) -> float:
    """The mean distance that a shared word moves, as a share of the longer sentence.

    For a word with several copies, the nearest two count.
    """
    first, second = _positions(a), _positions(b)
    moves = [
        min(abs(here - there) for here in first[word] for there in second[word])
        for word in first.keys() & second.keys()
    ]
    return fmean(moves) / max(len(words(a)), len(words(b))) if moves else 0.0


def _positions(text: str) -> dict[str, list[int]]:
    positions = defaultdict(list)
    for position, word in enumerate(words(text)):
        positions[word].append(position)
    return positions
