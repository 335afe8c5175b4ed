"""The gates that need no model."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from conrpg_models.english import IMPLIED_NEGATION, NEGATION, NUMBER_WORDS, bare
from conrpg_models.gates.overlap import bigram_overlap, only_drops_words, phrase_overlap, phrases
from conrpg_models.gates.structure import changes_question, swaps_roles, trades_contrast
from conrpg_models.options import Gates
from conrpg_models.protected import NUMBER, VERBATIM, names, occurrences
from conrpg_models.words import cased_words, wording, words

_ECHO = re.compile(r"\b(\w+) (?:(?:and|or|vs|versus|than|from|with|in|of|for) (?:an? |the )?)?\1\b")
# Sentences may differ in length by this many words, or by this share of the longer one.
_LENGTH_WORDS, _LENGTH_SHARE = 4, 0.25


@dataclass(frozen=True)
class _Facts:
    words: Counter[str]
    repeats: frozenset[str]
    numbers: list[str]
    names: Counter[str]
    verbatim: list[str]
    negations: int
    implied_negations: int


@lru_cache(maxsize=4096)
def _facts(text: str) -> _Facts:
    plain = " ".join(words(text))
    repeats = {" ".join(bigram) for bigram, count in phrases(words(text))[1].items() if count > 1}
    return _Facts(
        words=Counter(map(bare, cased_words(text))),
        repeats=frozenset(repeats | {echo[0] for echo in _ECHO.finditer(plain)}),
        numbers=sorted(NUMBER.findall(text) + NUMBER_WORDS.findall(plain)),
        names=Counter(bare(match[0]) for match in names(text)),
        verbatim=sorted(match[0] for match in VERBATIM.finditer(text)),
        negations=len(NEGATION.findall(plain)),
        implied_negations=len(IMPLIED_NEGATION.findall(plain)),
    )


def repeats_itself(text: str) -> bool:
    """True for a repeated word bigram, or an echo such as "tea and tea"."""
    return bool(_facts(text).repeats)


def changes_terms(a: str, b: str, terms: Collection[str]) -> bool:
    """True unless each of the user's terms is in both as often, and typed the same."""
    first, second = (sorted(match[0] for match in occurrences(text, terms)) for text in (a, b))
    return first != second


def is_reworded(a: str, b: str, limits: Gates) -> bool:
    return (
        wording(a) != wording(b)
        and not only_drops_words(a, b)
        and bigram_overlap(a, b) <= limits.max_overlap
        and phrase_overlap(a, b) <= limits.max_phrase_overlap
    )


def broken_rule(a: str, b: str, limits: Gates) -> str | None:
    """The first rule that the pair breaks, if any."""
    return damage(a, b) if is_reworded(a, b, limits) else "overlap"


def damage(a: str, b: str) -> str | None:
    """The first rule of meaning or form that the pair breaks, however little is reworded."""
    first, second = _facts(a), _facts(b)
    if second.repeats - first.repeats:
        return "repetition"
    if first.numbers != second.numbers:
        return "numbers"
    if first.names - second.words or second.names - first.words:
        return "names"
    if first.verbatim != second.verbatim:
        return "verbatim"
    if first.negations - second.negations not in (
        0,
        second.implied_negations - first.implied_negations,
    ):
        return "negation"
    shorter, longer = sorted(facts.words.total() for facts in (first, second))
    if longer - shorter > max(_LENGTH_WORDS, _LENGTH_SHARE * longer):
        return "length"
    if changes_question(a, b):
        return "question_type"
    if swaps_roles(a, b):
        return "roles"
    if trades_contrast(a, b):
        return "contrast"
    return None
