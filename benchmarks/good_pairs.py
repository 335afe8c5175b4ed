"""The share of a corpus's selected pairs that are good, by a judge that the pipeline never uses.

A pair is good if it is faithful (entailment of 0.5 or more both ways, and the same digit runs),
reworded (sentence BLEU of at most 60) and repeats no word bigram that its first sentence lacks.
"""

import argparse
import math
import re
from collections import Counter
from itertools import pairwise

from sacrebleu import sentence_bleu

from conrpg_assets.cli.corpora import choose_corpus
from conrpg_assets.store.tables import connect
from conrpg_models.gates.meaning import Entailment
from conrpg_models.network.runtime import choose_runtime, keep_freed_memory
from conrpg_models.options import Compute
from conrpg_models.words import words

_JUDGE = "facebook/bart-large-mnli"


def _repeated_bigrams(text: str) -> set[tuple[str, str]]:
    return {bigram for bigram, count in Counter(pairwise(words(text))).items() if count > 1}


def _faults(source: str, output: str, entailment: float) -> list[str]:
    bleu = sentence_bleu(" ".join(words(output)), [" ".join(words(source))]).score
    failed = {
        "not entailed": entailment < 0.5,
        "other digits": sorted(re.findall(r"\d+", source)) != sorted(re.findall(r"\d+", output)),
        "not reworded": bleu > 60,
        "repeats": bool(_repeated_bigrams(output) - _repeated_bigrams(source)),
    }
    return [fault for fault, present in failed.items() if present]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--name")
    parser.add_argument("--sample", type=int, default=1000)
    arguments = parser.parse_args()
    with connect(choose_corpus(arguments.name, "selected_pairs").current()) as database:
        # pair_key is a hash, so this is a random sample that repeats.
        selected = database.sql(
            "SELECT sentence_a, sentence_b FROM selected_pairs ORDER BY pair_key"
        )
        pairs = selected.limit(arguments.sample).fetchall()
        total = selected.shape[0]
    keep_freed_memory()
    judge = Entailment(_JUDGE, choose_runtime(Compute(precision="float32")))
    scores = judge.both_ways(pairs, floor=0.5)
    faults = [_faults(a, b, score) for (a, b), score in zip(pairs, scores, strict=True)]
    share = sum(not found for found in faults) / len(pairs)
    margin = 1.96 * math.sqrt(share * (1 - share) / len(pairs) * (1 - len(pairs) / total))
    print(f"{share:.1%} good (95% interval ±{margin:.1%}) in {len(pairs):,} of {total:,} pairs")
    print(dict(Counter(fault for found in faults for fault in found)))


if __name__ == "__main__":
    main()
