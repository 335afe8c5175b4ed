"""The product's default code paths against the fastest peers, side by side."""

import argparse
import json
import sys
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import TextIO

from transformers.utils import logging

from benchmarks.harness import hardware, race
from benchmarks.speed.workload import OURS, Case, Workload
from conrpg_models.network.runtime import choose_runtime, keep_freed_memory

_TENSOR_WORK = ["decode", "score", "train"]
_WORK = [*_TENSOR_WORK, "ingest", "sentence", "stages"]


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=_WORK)
    parser.add_argument("--quick", action="store_true", help="fewer cases, and no memory")
    parser.add_argument("--json", action="store_true", help="end with the mean ratios as JSON")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--corpus", type=Path, help="a folder of JSON Lines to time ingest on")
    parser.add_argument(
        "--random-weights",
        action="store_true",
        help="bart-base's shape with random weights and made-up words; the default on a GPU",
    )
    parser.add_argument(
        "--against-float32", action="store_true", help="take our own float32 path as the peer"
    )
    return parser.parse_args()


def _run(work: str, case: Case, arguments: argparse.Namespace, report: TextIO) -> float | None:
    results = race(case.contenders, arguments.rounds, memory=not arguments.quick)
    lines = [f"{work}: {case.name}; {case.unit} a second"]
    for name, result in results.items():
        lead = f"; we are {results[OURS].rate / result.rate:.2f}x" if OURS in results else ""
        lines.append(f"  {name:42} {result}{lead * (name != OURS)}")
    lines += [f"  {name}: {value}" for name, value in case.notes.items()]
    if not case.is_fair():
        lines.append("  Our loss is over 2% above the peer's, so this work gets no ratio.")
    print("\n".join(lines), file=report, flush=True)
    if case.peer and case.is_fair():
        return results[OURS].rate / results[case.peer].rate
    return None


def main() -> None:
    arguments, runtime = _arguments(), choose_runtime()
    keep_freed_memory()
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    made_up = arguments.random_weights or runtime.device.type == "cuda"
    chosen = _WORK[:-1] if arguments.quick else _WORK
    chosen = arguments.only or (_TENSOR_WORK if made_up or arguments.against_float32 else chosen)
    report, means = sys.stderr if arguments.json else sys.stdout, {}
    print(f"{hardware(runtime)}. Median (range), peak memory beyond the models.", file=report)
    with TemporaryDirectory() as folder:
        rest = arguments.quick, made_up, arguments.against_float32, arguments.corpus
        workload = Workload(runtime, Path(folder), *rest)
        for work in chosen:
            cases = import_module(f"benchmarks.speed.{work}").cases(workload)
            ratios = [_run(work, case, arguments, report) for case in cases]
            if all(ratios):
                means[work] = round(geometric_mean(ratios), 2)
    summary = ", ".join(f"{work} {ratio}x" for work, ratio in means.items())
    print(json.dumps(means) if arguments.json else f"Geometric means: {summary}")


if __name__ == "__main__":
    main()
