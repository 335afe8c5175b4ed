"""Runs and reports the cases of one kind of work."""

import argparse
import sys
from functools import partial
from importlib import import_module
from multiprocessing import active_children
from statistics import geometric_mean

from transformers.utils import logging

from benchmarks.harness import peak_memory, race
from benchmarks.speed.workload import OURS, Case, Workload
from conrpg_models.network.runtime import keep_freed_memory


def _race(work: str, case: Case, arguments: argparse.Namespace) -> float | None:
    results = race(case.contenders, arguments.rounds)
    lines = [f"{work}: {case.name}; {case.unit} a second"]
    for name, result in results.items():
        if not arguments.quick:
            result.gibibytes = case.memory.get(name, partial(peak_memory, case.contenders[name]))()
        lead = f"; we are {results[OURS].rate / result.rate:.2f}x" if OURS in results else ""
        lines.append(f"  {name:42} {result}{lead * (name != OURS)}")
    lines += [f"  {name}: {value}" for name, value in case.notes.items()]
    if not case.is_fair():
        lines.append("  Our loss is over 2% above the peer's, so this work gets no ratio.")
    report("\n".join(lines), arguments)
    if case.peer and case.is_fair():
        return results[OURS].rate / results[case.peer].rate
    return None


def report(text: str, arguments: argparse.Namespace) -> None:
    print(text, file=sys.stderr if arguments.json else sys.stdout, flush=True)


def prepare() -> None:
    keep_freed_memory()
    logging.disable_progress_bar()
    logging.set_verbosity_error()


def mean_ratio(work: str, workload: Workload, arguments: argparse.Namespace) -> float | None:
    prepare()
    cases = import_module(f"benchmarks.speed.{work}").cases(workload)
    ratios = [_race(work, case, arguments) for case in cases]
    for child in active_children():
        child.terminate()
    return round(geometric_mean(ratios), 2) if all(ratios) else None
