"""The gates that need no model. The word lists are English."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from conrpg_models.words import cased_words, wording, words

_NUMBER = re.compile(r"\d+(?:[.,:/-]\d+)*")
# "one" is left out: it is more often a pronoun.
_NUMBER_WORDS = re.compile(
    r"\b(?:zero|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    r"|hundred|thousand|[mb]illion|trillion|half|twice|dozen)\b"
)
_NEGATION = re.compile(
    r"\b(?:no|not|never|none|nothing|nobody|nowhere|neither|nor|cannot|without)\b|n't\b"
)
# Code, placeholders, tags, addresses, amounts and identifiers must come through as typed.
_VERBATIM = re.compile(
    r"`[^`]+`|\{[^{}]*\}|\[[^\[\]]*\]|<[^<>\s]+>|[$€£¥%]"
    r"|(?<!\S)\S*(?:://|@|_|\w\.\w\w)\S*\w"
)
_ECHO = re.compile(r"\b(\w+) (?:(?:and|or|vs|versus|than|from|with|in|of|for) (?:an? |the )?)?\1\b")


@dataclass(frozen=True)
class _Facts:
    words: frozenset[str]
    bigrams: Counter[tuple[str, str]]
    repeats: frozenset[str]
    numbers: list[str]
    names: frozenset[str]
    verbatim: list[str]
    negations: int


@lru_cache(maxsize=4096)
def _facts(text: str) -> _Facts:
    plain = " ".join(words(text))
    bigrams = Counter(pairwise(words(text)))
    repeats = {" ".join(bigram) for bigram, count in bigrams.items() if count > 1}
    names = {
        _bare(word.lower())
        for position, word in enumerate(cased_words(text))
        if _is_name(word, first=position == 0)
    }
    return _Facts(
        words=frozenset(map(_bare, words(text))),
        bigrams=bigrams,
        repeats=frozenset(repeats | {echo[0] for echo in _ECHO.finditer(plain)}),
        numbers=sorted(_NUMBER.findall(text) + _NUMBER_WORDS.findall(plain)),
        names=frozenset(names),
        verbatim=sorted(_VERBATIM.findall(text)),
        negations=len(_NEGATION.findall(plain)),
    )


def _bare(word: str) -> str:
    return word.partition("'")[0]


def _is_name(word: str, first: bool) -> bool:
    if not word.isascii() or any(letter.isupper() for letter in word[1:]):
        return not word.islower()
    return word[0].isupper() and not first and _bare(word) != "I"


def bigram_overlap(a: str, b: str) -> float:
    """The share of the shorter sentence's word bigrams that the other has too."""
    first, second = _facts(a).bigrams, _facts(b).bigrams
    return (first & second).total() / max(1, min(first.total(), second.total()))


def repeats_itself(text: str) -> bool:
    """True for a repeated word bigram, or an echo such as "tea and tea"."""
    return bool(_facts(text).repeats)


def broken_rule(a: str, b: str, max_overlap: float) -> str | None:
    """The first rule that the pair breaks, if any."""
    first, second = _facts(a), _facts(b)
    if wording(a) == wording(b) or bigram_overlap(a, b) > max_overlap:
        return "overlap"
    if second.repeats - first.repeats:
        return "repetition"
    if first.numbers != second.numbers:
        return "numbers"
    if first.names - second.words or second.names - first.words:
        return "names"
    if first.verbatim != second.verbatim:
        return "verbatim"
    if first.negations != second.negations:
        return "negation"
    return None
