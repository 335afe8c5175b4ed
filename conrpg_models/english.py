"""What the gates know of English."""

import re
from functools import lru_cache

ARTICLES = frozenset({"a", "an", "the"})
AUXILIARIES = frozenset(
    re.findall(
        r"\S+",
        """am is are was were do does did has have had can could will would shall should may might
        must isn't aren't wasn't weren't don't doesn't didn't hasn't haven't can't couldn't won't
        wouldn't shouldn't""",
    )
)
QUESTION_WORDS = frozenset({"what", "which", "who", "whom", "whose", "when", "where", "why", "how"})
PREPOSITIONS = frozenset(
    re.findall(
        r"\S+",
        "of in on at to for from by with into onto about as than upon within through per via",
    )
)
# Words that carry no content of their own, so a paraphrase may add or drop them.
FUNCTION_WORDS = frozenset(
    re.findall(
        r"\S+",
        """be been being having doing done cannot not no i me my we us our you your he him his she
        her it its they them their this that these those there one any some such and or but so if
        whether then s""",
    )
).union(ARTICLES, AUXILIARIES, QUESTION_WORDS, PREPOSITIONS)

# "one" is left out: it is more often a pronoun.
NUMBER_WORDS = re.compile(
    r"\b(?:zero|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    r"|hundred|thousand|[mb]illion|trillion|half|twice|dozen)\b"
)
NEGATION = re.compile(
    r"\b(?:no|not|never|none|nothing|nobody|nowhere|neither|nor|cannot|without)\b|n't\b"
)
# These can stand for a negation: "unsure" for "not sure".
IMPLIED_NEGATION = re.compile(r"\b(?:un(?!der|i|til|less)\w{3,}|impossible|lack\w*|fail\w*)\b")

# Porter's first step, in brief. Each rule is applied in turn.
_INFLECTIONS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=\w\w)ie[sd]$", "y"),
        (r"(?<=\w[^su])s$", ""),
        (r"^([^aeiou]?[aeiou][^aeiouwxy])(?:ed|ing)$", r"\1e"),
        (r"([aeiouy]\w*?)(?:(?<!e)ed|ing)$", r"\1"),
        (r"(?<=\w{4})e$", ""),
        (r"([^aeiou])\1$", r"\1"),
    )
]
_PLURAL_VERBS = {"are": "is", "were": "was", "have": "has", "do": "does"}
_BRITISH = re.compile(r"(?<=\w\wo)u(?=r(?:s|ed|ing|ite|able)?$)|(?<=\w{3}[iy])z(?=e|ing|ation)")


def standard_form(word: str) -> str:
    """Equal for "is" and "are", for "colour" and "color", and for "realise" and "realize"."""
    return _PLURAL_VERBS.get(word) or _BRITISH.sub(lambda match: "s" * (match[0] == "z"), word)


def bare(word: str) -> str:
    """Without a possessive or a contracted verb."""
    return word.replace("\u2019", "'").partition("'")[0]


@lru_cache(maxsize=65_536)
def stem(word: str) -> str:
    """Equal for the regular inflections of a lower-cased word."""
    word = bare(word)
    for pattern, replacement in _INFLECTIONS:
        word = pattern.sub(replacement, word)
    return word


def is_content(word: str) -> bool:
    return word not in FUNCTION_WORDS and bare(word) not in FUNCTION_WORDS
