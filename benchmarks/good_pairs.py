"""The share of a corpus's selected pairs that are good."""

import argparse
import math
from collections import Counter

from conrpg_assets.cli.corpora import choose_corpus
from conrpg_assets.settings.schema import Evaluation
from conrpg_assets.store.tables import connect
from conrpg_models.metrics.judge import Judge
from conrpg_models.network.runtime import choose_runtime, keep_freed_memory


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
    faults = Judge(Evaluation().judge, choose_runtime()).faults(pairs)
    share = sum(not found for found in faults) / len(pairs)
    margin = 1.96 * math.sqrt(share * (1 - share) / len(pairs) * (1 - len(pairs) / total))
    print(f"{share:.1%} good (95% interval ±{margin:.1%}) in {len(pairs):,} of {total:,} pairs")
    print(dict(Counter(fault for found in faults for fault in found)))


if __name__ == "__main__":
    main()
