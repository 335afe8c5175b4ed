"""Recombines the edits in a sentence's rewrites.

A small model changes a long sentence in many places, and one of them is usually wrong. So each
edit is weighed alone, and the safest are joined until the sentence is reworded enough.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher

from conrpg_models.english import is_content
from conrpg_models.gates.overlap import phrase_overlap
from conrpg_models.words import words

_PIECE = re.compile(r"\s*(?:\w+(?:['\u2019-]\w+)*|\S)")
_WIDTH = 8  # partial combinations kept at each step


@dataclass(frozen=True, order=True)
class Edit:
    """`text` takes the place of the sentence's characters from `begin` to `end`."""

    begin: int
    end: int
    text: str

    def touches(self, other: "Edit") -> bool:
        return self.begin <= other.end and other.begin <= self.end


def edits_in(sentence: str, rewrite: str) -> list[Edit]:
    """Changes that only function words part are one edit, as they tend to need each other."""
    old, new = (list(_PIECE.finditer(text)) for text in (sentence, rewrite))
    before, after = ([match[0].strip().lower() for match in pieces] for pieces in (old, new))
    runs: list[list[int]] = []
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    for tag, first, last, since, until in matcher.get_opcodes():
        if tag == "equal":
            continue
        between = old[runs[-1][1] : first] if runs else []
        if len(between) == 1 and not any(map(is_content, words(between[0][0]))):
            runs[-1][1], runs[-1][3] = last, until
        else:
            runs.append([first, last, since, until])
    # At the start, an insertion or deletion changes the next word's capital and space too.
    if runs and not runs[0][0] and 0 in (runs[0][1], runs[0][3]):
        runs[0][1], runs[0][3] = min(runs[0][1] + 1, len(old)), min(runs[0][3] + 1, len(new))
    here, there = ([0, *(match.end() for match in pieces)] for pieces in (old, new))
    return [Edit(here[a], here[b], rewrite[there[c] : there[d]]) for a, b, c, d in runs]


def applied(sentence: str, edits: Iterable[Edit]) -> str:
    for edit in sorted(edits, reverse=True):
        sentence = sentence[: edit.begin] + edit.text + sentence[edit.end :]
    return sentence


def combinations(
    sentence: str, costs: Mapping[Edit, float], is_enough: Callable[[str], bool]
) -> Iterator[tuple[float, str]]:
    """Cheap sets of edits that are just enough, each with its cost, by beam search."""
    growing: list[frozenset[Edit]] = [frozenset()]
    while growing:
        grown = dict.fromkeys(
            chosen | {edit}
            for chosen in growing
            for edit in costs
            if not any(map(edit.touches, chosen))
        )
        prices = {}
        for chosen in grown:
            text, cost = applied(sentence, chosen), math.fsum(costs[edit] for edit in chosen)
            if is_enough(text):
                yield cost, text
            elif (change := 1 - phrase_overlap(sentence, text)) > 0:
                prices[chosen] = cost / change
        growing = sorted(prices, key=prices.__getitem__)[:_WIDTH]
