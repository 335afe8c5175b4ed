"""Times contenders in turn."""

import re
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import torch

from conrpg_models.network.runtime import Runtime, release_freed_memory

# Does the work once, and returns items a second.
Contender = Callable[[], float]


@dataclass
class Measurement:
    rates: list[float] = field(default_factory=list)
    gibibytes: float | None = None  # the peak, beyond what was loaded before

    @property
    def rate(self) -> float:
        return median(self.rates)

    def __str__(self) -> str:
        memory = "" if self.gibibytes is None else f", {self.gibibytes:.2f} GiB"
        return f"{self.rate:,.2f} ({min(self.rates):,.2f} to {max(self.rates):,.2f}){memory}"


def now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def timed(work: Callable[[], object], items: int) -> Contender:
    def rate() -> float:
        began = now()
        work()
        return items / (now() - began)

    return rate


def fresh_process() -> Executor:
    return ProcessPoolExecutor(1, get_context("spawn"))


def race(contenders: Mapping[str, Contender], rounds: int) -> dict[str, Measurement]:
    """The contenders take turns, so a slow spell hits them all."""
    results = {name: Measurement() for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            results[name].rates.append(contender())
    return results


def resident_gibibytes(measure: str = "VmHWM", process: int | str = "self") -> float:
    """Linux only."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.findall(rf"{measure}:\s*(\d+)", status)[0]) / 2**20


def peak_memory(contender: Contender, process: int | str = "self") -> float | None:
    """Takes a round of its own: it empties the heap first, which slows the work."""
    if torch.cuda.is_available():
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        contender()
        return (torch.cuda.max_memory_allocated() - before) / 2**30
    if sys.platform != "linux":
        return None
    release_freed_memory()
    Path(f"/proc/{process}/clear_refs").write_text("5")  # resets the peak
    resident = resident_gibibytes("VmRSS", process)
    contender()
    return resident_gibibytes("VmHWM", process) - resident


def hardware(runtime: Runtime) -> str:
    if runtime.device.type == "cuda":
        return f"{torch.cuda.get_device_name()}, {runtime.precision}"
    kind = torch.backends.cpu.get_cpu_capability()
    return f"{runtime.device.type} ({kind}), {torch.get_num_threads()} threads, {runtime.precision}"
