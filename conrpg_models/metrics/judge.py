"""What makes a paraphrase good, by a judge that only ever evaluates.

It is faithful (entailment of 0.5 or more both ways, and the same digit runs), reworded (sentence
BLEU of at most 60) and repeats no word bigram that its source lacks.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from sacrebleu import sentence_bleu

from conrpg_models.gates.meaning import Entailment, Pair
from conrpg_models.network.runtime import Runtime
from conrpg_models.words import words

UNFAITHFUL = {"not entailed", "other digits"}


def self_bleu(source: str, output: str) -> float:
    return sentence_bleu(" ".join(words(output)), [" ".join(words(source))]).score


class Judge:
    def __init__(self, name: str, runtime: Runtime) -> None:
        self._entailment = Entailment(name, runtime)

    def faults(self, pairs: Sequence[Pair]) -> list[set[str]]:
        scores = self._entailment.both_ways(pairs, floor=0.5)
        return [
            _surface_faults(*pair) | (set() if score >= 0.5 else {"not entailed"})
            for pair, score in zip(pairs, scores, strict=True)
        ]

    def __call__(self, pairs: Sequence[Pair]) -> list[float]:
        """100 for each good pair and 0 for the others."""
        open_pairs = [pair for pair in pairs if not _surface_faults(*pair)]
        faults = dict(zip(open_pairs, self.faults(open_pairs), strict=True))
        return [100.0 * (faults.get(pair) == set()) for pair in pairs]


def _repeated_bigrams(text: str) -> set[tuple[str, str]]:
    return {bigram for bigram, count in Counter(pairwise(words(text))).items() if count > 1}


def _surface_faults(source: str, output: str) -> set[str]:
    failed = {
        "other digits": sorted(re.findall(r"\d+", source)) != sorted(re.findall(r"\d+", output)),
        "not reworded": self_bleu(source, output) > 60,
        "repeats": bool(_repeated_bigrams(output) - _repeated_bigrams(source)),
    }
    return {fault for fault, present in failed.items() if present}
