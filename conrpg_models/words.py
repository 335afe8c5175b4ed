"""Words as the diversity scores and the gates count them."""

import re
from collections.abc import Sequence
from functools import lru_cache

WORD = re.compile(r"\w+(?:['\u2019]\w+)*")
# The first five letters of each word of four or more: a rough content word.
_STEM = re.compile(r"(\w{4,5})\w*")


def cased_words(text: str) -> list[str]:
    return WORD.findall(text.replace("\u2019", "'"))


@lru_cache(maxsize=4096)
def words(text: str) -> tuple[str, ...]:
    """Lower-cased, without punctuation."""
    return tuple(cased_words(text.lower()))


def wording(text: str) -> str:
    """Equal for sentences that differ only in case, spacing or punctuation."""
    return "".join(words(text)).replace("'", "")


def restated_shares(sentences: Sequence[str]) -> list[float]:
    """For each sentence, the share of its content words within two sentences on either side.

    Such a context pins the sentence's meaning down, so its candidates tend to agree.
    """
    stems = [set(_STEM.findall(sentence.lower())) for sentence in sentences]
    shares = []
    for at, own in enumerate(stems):
        absent = own.difference(*stems[max(at - 2, 0) : at], *stems[at + 1 : at + 3])
        # One is added so that a sentence with a single content word does not come top.
        shares.append((len(own) - len(absent)) / (len(own) + 1))
    return shares
