"""Changes of meaning that keep the words, which entailment models tend to miss."""

import re
from functools import lru_cache

from conrpg_models.english import (
    AUXILIARIES,
    PREPOSITIONS,
    QUESTION_WORDS,
    bare,
    is_content,
    standard_form,
    stem,
)
from conrpg_models.gates.overlap import skeleton
from conrpg_models.words import words

_CLAUSE_BREAK = re.compile(r"[,;:.]\s|\s[-\u2013\u2014]\s")
_OPENERS = PREPOSITIONS | {"and", "but", "so", "or", "then", "also"}
_SUBJECTS = {"i", "we", "you", "he", "she", "they"}
# "What is the reason" asks why, and "what is the best way" asks how.
_ASKS = {
    "why": re.compile(r"\b(?:reasons?|cause[sd]?|purpose|makes|how come)\b"),
    "how": re.compile(r"\b(?:ways?|methods?|process|steps|procedure|techniques?)\b"),
    "when": re.compile(r"\b(?:what|which) (?:time|date|year|day|point|age)\b"),
    "where": re.compile(r"\b(?:places?|location)\b"),
}
_SYMMETRIC = set(
    map(stem, ("and", "or", "nor", "vs", "versus", "with", "is", "are", "was", "were"))
)
_SAME_LINK = {"into": "to", "onto": "to", "toward": "to"}
_LONGEST_LINK = 4
# Within a line, trading a word of one group for a word of another changes the meaning.
_CONTRASTS = [
    [set(group.split()) for group in line.split("|")]
    for line in (
        "i me my | we us our | you your | he him his | she her | they them their",
        "did was were had didn't wasn't weren't | do does is are am has have don't doesn't isn't",
        "did was were | will won't",
        "must | can could may might | will",
        "should | will would",
        "all every always | most majority usually | some sometimes | few rarely",
        "many numerous | few some",
        "before | after | during",
        "more | less fewer",
        "and | or",
        "this these | those",
        "man men boy boys male | woman women girl girls lady female",
    )
]


@lru_cache(maxsize=4096)
def question_types(text: str) -> frozenset[str]:
    """What the sentence could be asking: "whether", a question word, or nothing."""
    marked = "?" in text
    for clause in _CLAUSE_BREAK.split(text) if marked else [text]:
        opening = list(words(clause))
        while marked and opening and opening[0] in _OPENERS:
            del opening[0]
        first, second = [*opening, "", ""][:2]
        # "When I boil it, does it spoil?" does not ask when.
        is_clause = second in _SUBJECTS or (first == "when" and second not in AUXILIARIES)
        if bare(first) in QUESTION_WORDS and not is_clause:
            if bare(first) not in ("what", "which"):
                return frozenset({"what" if second in ("many", "much") else bare(first)})
            plain = " ".join(words(text))
            return frozenset({"what", *(kind for kind, cue in _ASKS.items() if cue.search(plain))})
        if first in AUXILIARIES:
            return frozenset({"whether"})
    return frozenset({"whether" if marked else "nothing"})


def changes_question(a: str, b: str) -> bool:
    return a.count("?") != b.count("?") or not question_types(a) & question_types(b)


@lru_cache(maxsize=4096)
def _links(text: str) -> frozenset[tuple[str, str, str]]:
    """(x, link, y) for near content words, where the link is what stands before y's phrase."""
    sequence = [_SAME_LINK.get(word, word) for word in skeleton(text)]
    content = {stem(standard_form(word)) for word in words(text) if is_content(word)}
    return frozenset(
        (first, sequence[there - 1], sequence[there])
        for here, first in enumerate(sequence)
        for there in range(here + 2, min(here + 2 + _LONGEST_LINK, len(sequence)))
        if {first, sequence[there]} <= content
        and sequence[there - 1] not in _SYMMETRIC
        # Across content words the link is a verb; with more between, it may be a list's item.
        and (there == here + 2 or sequence[there - 1] not in content)
        # "in Paris in May" may be turned around.
        and sequence[here - 1 : here] != [sequence[there - 1]]
    )


def swaps_roles(a: str, b: str) -> bool:
    """True where "x to y" has become "y to x"."""
    lost, gained = _links(a) - _links(b), _links(b) - _links(a)
    return any((y, link, x) in gained for x, link, y in lost)


def trades_contrast(a: str, b: str) -> bool:
    """True for another person, tense, modality or quantity."""
    first, second = ({*words(text), *map(bare, words(text))} for text in (a, b))
    for groups in _CONTRASTS:
        changes = {bool(group & first) - bool(group & second) for group in groups}
        if {-1, 1} <= changes:
            return True
    return False
