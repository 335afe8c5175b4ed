"""The parts of a sentence that a paraphrase must leave as they are."""

import re
from collections.abc import Collection, Iterator

from conrpg_models.english import bare
from conrpg_models.words import WORD

NUMBER = re.compile(r"\d+(?:[.,:/-]\d+)*")
VERBATIM = re.compile(
    r"""
      (`+)[^`]+\1                                   # code
    | !?\[[^\[\]]*\](?:\([^()]*\)|\[[^\[\]]*\])?    # a link, a footnote or a placeholder
    | \$?\{+[^{}]*\}+ | %(?:\(\w+\))?[sd]\b         # other placeholders
    | </?\w[^<>]*>                                  # a tag
    | (\*+|~~)(?=\S)[^*~]+(?<=\S)\2 | (?<!\w)(_+)(?=\w)[^_]+\3(?!\w)   # emphasis
    | [$€£¥]\w+(?:[.,]\d+\w*)* | \d+(?:[.,]\d+)*%   # an amount
    | \b(?:[A-Z]\.){2,}                             # initials
    | (?<![^\s("])(?:--?|[\#@/.]|~/)[A-Za-z][\w./=-]*(?<!\.)           # a flag, handle or path
    | (?<![^\s("])(?=[^\s"]*?(?:://|\w[@_=\\]\w|\w\.\w\w|\w\(\)))       # an address or identifier
      [^\s("][^\s"]*(?:[\w/]|\(\))
    | \b[A-Za-z]\w*(?:\+\+|\#)                      # C++ and C#
    | [^\x00-\u024f\u1e00-\u1eff\u2000-\u206f]+     # other scripts, symbols and emoji
    | [$€£¥%&|*\\"\u201c\u201d()]
    """,
    re.VERBOSE,
)


def names(text: str) -> Iterator[re.Match[str]]:
    """Words whose capitals are not explained by their place in the sentence."""
    found = list(WORD.finditer(text))
    is_title = len(found) > 3 and not any(match[0].islower() for match in found)
    for position, match in enumerate(found):
        word = bare(match[0])
        if not word.isascii() or any(letter.isupper() for letter in word[1:]):
            is_name = not word.islower() and not text.isupper()
        else:
            opens = not position or text[: match.start()].endswith((' "', "\u201c"))
            is_name = word[0].isupper() and word != "I" and not opens and not is_title
        if is_name:
            yield match


def occurrences(text: str, terms: Collection[str]) -> Iterator[re.Match[str]]:
    """Where the user's terms stand as whole words, in any letter case."""
    lowered = text.lower()
    for term in terms:
        if term.lower() in lowered:
            yield from re.finditer(rf"(?<!\w){re.escape(term)}(?!\w)", text, re.IGNORECASE)


def protected_spans(text: str, terms: Collection[str] = ()) -> list[tuple[int, int]]:
    found = (VERBATIM.finditer(text), NUMBER.finditer(text), names(text), occurrences(text, terms))
    return [match.span() for matches in found for match in matches]
