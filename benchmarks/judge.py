"""What makes a paraphrase good, by a judge that the pipeline never uses.

It is faithful (entailment of 0.5 or more both ways, and the same digit runs), reworded (sentence
BLEU of at most 60) and repeats no word bigram that its source lacks.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from sacrebleu import sentence_bleu

from conrpg_models.gates.meaning import Entailment, Pair
from conrpg_models.network.runtime import choose_runtime
from conrpg_models.words import words

UNFAITHFUL = {"not entailed", "other digits"}


def self_bleu(source: str, output: str) -> float:
    return sentence_bleu(" ".join(words(output)), [" ".join(words(source))]).score


class Judge:
    def __init__(self) -> None:
        self._entailment = Entailment("facebook/bart-large-mnli", choose_runtime())

    def __call__(self, pairs: Sequence[Pair]) -> list[set[str]]:
        """Each pair's faults."""
        scores = self._entailment.both_ways(pairs, floor=0.5)
        return [_faults(a, b, score) for (a, b), score in zip(pairs, scores, strict=True)]


def _repeated_bigrams(text: str) -> set[tuple[str, str]]:
    return {bigram for bigram, count in Counter(pairwise(words(text))).items() if count > 1}


def _faults(source: str, output: str, entailment: float) -> set[str]:
    failed = {
        "not entailed": entailment < 0.5,
        "other digits": sorted(re.findall(r"\d+", source)) != sorted(re.findall(r"\d+", output)),
        "not reworded": self_bleu(source, output) > 60,
        "repeats": bool(_repeated_bigrams(output) - _repeated_bigrams(source)),
    }
    return {fault for fault, present in failed.items() if present}
