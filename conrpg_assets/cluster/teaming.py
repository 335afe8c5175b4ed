"""Runs the training loop on all workers at once, as one group of torch.distributed."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from uuid import uuid4

import psutil
import ray
import torch.distributed
from ray.exceptions import RayTaskError
from ray.util.queue import Queue

from conrpg_assets.cluster.connection import connected
from conrpg_assets.cluster.sharing_out import LOST
from conrpg_assets.cluster.workers import Staff, answer
from conrpg_assets.stages.engine import Host, Log, Start
from conrpg_models.errors import ConRPGError

Report = Callable[[int], None]
Fit = Callable[[Host, Report], Any]
_ATTEMPTS = 3
_SECONDS_TO_SETTLE = 10


def fit_on_ray(fit: Fit, host: Host, report: Report, log: Log, shared: Path) -> Any:
    """The first worker's result. After a loss, those that are left resume from the checkpoint."""
    with connected(host.compute.address):
        for _ in range(_ATTEMPTS):
            staff = Staff(host.compute, uses_models=True)
            try:
                return _attempt(fit, staff, host, report, log, shared)
            except (*LOST, RayTaskError) as error:
                # The others notice a lost worker as a failure of their own.
                if not isinstance(error, LOST) and not _is_of_the_group(error):
                    raise
                log("A worker was lost. Training resumes from its last checkpoint.")
                last = str(error).strip().splitlines()[-1]
            finally:
                staff.dismiss()
            time.sleep(_SECONDS_TO_SETTLE)  # until Ray has noticed a node that is gone
    raise ConRPGError(f"Training lost a worker {_ATTEMPTS} times; the same command resumes. {last}")


def _is_of_the_group(error: RayTaskError) -> bool:
    return "distributed_c10d.py" in error.traceback_str


def _attempt(fit: Fit, staff: Staff, host: Host, report: Report, log: Log, shared: Path) -> Any:
    # They meet through a file, as torch's own server would listen on every address.
    progress, meeting = Queue(), shared / f"group-{uuid4()}"
    size = min(staff.size, staff.room or staff.size)
    workers, start = [staff.hire() for _ in range(size)], ray.put(_member(fit, meeting, progress))
    log(f"Waiting for {size} workers.")
    places = [answer(call) for call in [worker.start.remote(start) for worker in workers]]
    host.notes |= {**places[0][1], "processes": str(size)}
    log(f"Training on {', '.join(address for address, _ in places)}.")
    running = calls = [worker.work.remote((rank, size)) for rank, worker in enumerate(workers)]
    while running:
        done, running = ray.wait(running, timeout=1)
        for count in progress.get_nowait_batch(progress.size()):
            report(count)
        for call in done:
            answer(call)
    return answer(calls[0])


def _member(fit: Fit, meeting: Path, progress: Queue) -> Start:
    def start(host: Host) -> Callable[[tuple[int, int]], Any]:
        backend = "nccl" if host.runtime.device.type == "cuda" else "gloo"
        os.environ.setdefault(f"{backend.upper()}_SOCKET_IFNAME", _interface())

        def work(place: tuple[int, int]) -> Any:
            rank, size = place
            store = torch.distributed.FileStore(str(meeting), size)
            torch.distributed.init_process_group(backend, store=store, rank=rank, world_size=size)
            result = fit(host, (lambda count: None) if rank else progress.put_nowait)
            return None if rank else result

        return work

    return start


def _interface() -> str:
    """The one that Ray uses, so that a local instance trains over loopback."""
    own, interfaces = ray.util.get_node_ip_address(), psutil.net_if_addrs().items()
    return next((name for name, found in interfaces if own in (a.address for a in found)), "")
