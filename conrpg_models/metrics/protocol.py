"""The form of text that the paper's Table 1 is scored in: that of Liu et al. (2019)."""

import re

from conrpg_models.english import AUXILIARIES, QUESTION_WORDS

_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_DROPPED = re.compile(r'[?\-"\[\]{}]')
_TOKEN = re.compile(r"'[st]\b|\w+|\S")
_SPACE_TO_CLOSE = re.compile(r" (?=[,.;:!)%]|'[st]\b)|(?<=[($])\s")
_SPLIT_CONTRACTION = re.compile(r" ' (?=(?:m|d|ve|re|ll)\b)")


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(_DROPPED.sub(" ", text.lower().translate(_STRAIGHT)))


def restored(text: str) -> str:
    """A sentence that is in that form, written as people would write it; any other, as it is."""
    words = tokens(text)
    if not words or words != text.split():
        return text
    text = _SPACE_TO_CLOSE.sub("", _SPLIT_CONTRACTION.sub("'", " ".join(words)))
    text = re.sub(r"(?:^|(?<=[.!] ))\w|\bi\b", lambda match: match[0].upper(), text)
    # The form drops question marks and keeps the other closing marks.
    asks = words[0] in AUXILIARIES or not QUESTION_WORDS.isdisjoint(words)
    return f"{text}?" if asks and words[-1] not in ".!" else text
