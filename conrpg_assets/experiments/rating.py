"""Section 4.5: people rate outputs without knowing which system wrote them."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import Any

from sklearn.metrics import cohen_kappa_score

from conrpg_models.metrics.intervals import estimate
from conrpg_models.metrics.protocol import restored, tokens

ASPECTS = ("semantics", "diversity", "fluency")
SCALE = ("strongly disagree", "disagree", "unsure", "agree", "strongly agree")
# One rater's marks from 1 to 5, by item and aspect.
Marks = Mapping[tuple[int, str], int]


@dataclass(frozen=True)
class Item:
    sentence: str
    paraphrase: str
    systems: list[str]  # an output that several systems share is rated once


def draw_items(outputs: Mapping[str, Mapping[str, str]], count: int) -> list[Item]:
    """From each system's outputs by source. No output is shown as a copy."""
    draw = random.Random(0)
    common = sorted(set.intersection(*map(set, outputs.values())))
    items: dict[tuple[str, tuple[str, ...]], Item] = {}
    for source in draw.sample(common, min(count, len(common))):
        for system, own in outputs.items():
            # Lower-cased, tokenized text would give its system away.
            text = restored(own[source] or source)
            item = items.setdefault((source, tuple(tokens(text))), Item(restored(source), text, []))
            item.systems.append(system)
    return draw.sample(list(items.values()), len(items))


def mean_ratings(key: Sequence[tuple[int, str]], raters: Sequence[Marks]) -> list[dict[str, Any]]:
    """For each system and aspect, the mean over items of the raters' mean."""
    marks: dict[tuple[str, str], list[float]] = defaultdict(list)
    for item, system in sorted(key, key=lambda row: row[1]):
        for aspect in ASPECTS:
            if given := [rater[item, aspect] for rater in raters if (item, aspect) in rater]:
                marks[system, aspect].append(fmean(given))
    return [
        {"system": system, "aspect": aspect, "items": len(values)}
        | {name: round(value, 2) for name, value in vars(estimate(values)).items()}
        for (system, aspect), values in marks.items()
    ]


def kappa(raters: Sequence[Marks], aspect: str) -> float | None:
    """Cohen's kappa, averaged over every two raters. None where it is undefined."""
    values = []
    for first, second in combinations(raters, 2):
        shared = [(first[at], second[at]) for at in first if at in second and at[1] == aspect]
        if len({mark for pair in shared for mark in pair}) > 1:
            values.append(cohen_kappa_score(*zip(*shared, strict=True)))
    return round(fmean(values), 3) if values else None
