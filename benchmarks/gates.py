"""What each gate rejects, against people's ratings of sentence pairs.

The file is JSON Lines with `source`, `candidate` and `score`, and perhaps `grammar`: each rater's
mark, where 2 is well formed. The rewording gate is left out, as the raters did not judge that.
"""

import argparse
import hashlib
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from conrpg_assets.model_process import prepare_for_models
from conrpg_assets.readers.records import read_records
from conrpg_models.gates.chain import GateChain
from conrpg_models.network.runtime import choose_runtime
from conrpg_models.options import Gates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--half", choices=["tuning", "test"], default="tuning")
    arguments = parser.parse_args()
    rows = [
        row
        for _, row in read_records(arguments.file, ["source", "candidate"])
        if hashlib.md5(row["source"].encode()).digest()[0] % 2 == (arguments.half == "test")
    ]
    prepare_for_models()
    gates = GateChain(Gates(max_overlap=1, max_phrase_overlap=1), choose_runtime())
    verdicts = gates([(row["source"], row["candidate"]) for row in rows], range(len(rows)))
    groups = defaultdict(list)
    for row, verdict in zip(rows, verdicts, strict=True):
        if verdict.reason != "overlap":
            groups[verdict.reason or "passed"].append(row)
            groups["all"].append(row)
    print(f"{'first gate failed':18} {'pairs':>6} {'rating':>7} {'marked ill-formed':>18}")
    for reason, group in sorted(groups.items(), key=lambda item: -len(item[1])):
        marks = [mark != 2 for row in group for mark in row.get("grammar", ())]
        faulty = f"{fmean(marks):.0%}" if marks else ""
        print(f"{reason:18} {len(group):6} {fmean(r['score'] for r in group):7.1f} {faulty:>18}")


if __name__ == "__main__":
    main()
