"""Ray actors that each hold a GPU or a share of the CPUs."""

from collections.abc import Callable
from typing import Any

import ray
from ray.exceptions import RayTaskError

from conrpg_assets.stages.engine import Host, Start
from conrpg_models.errors import ConRPGError
from conrpg_models.options import Compute


class Worker:
    def __init__(self, compute: Compute, threads: int | None) -> None:
        self._host, self._threads = Host(compute), threads
        self._work: Callable[[Any], Any]

    def start(self, start: Start) -> tuple[str, dict[str, str]]:
        """Says where it runs, and on what."""
        if self._threads:
            import torch

            from conrpg_assets.model_process import prepare_for_models

            prepare_for_models()
            torch.set_num_threads(self._threads)
        self._work = start(self._host)
        return ray.util.get_node_ip_address(), self._host.notes

    def work(self, shard: Any) -> Any:
        return self._work(shard)


class Staff:
    """As many workers as the cluster has room for. Ray places them."""

    def __init__(self, compute: Compute, uses_models: bool) -> None:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        cpus, gpus = ([int(node.get(kind, 0)) for node in nodes] for kind in ("CPU", "GPU"))
        if not uses_models:
            room, threads, gpu = sum(cpus), 1, 0
        elif compute.device == "cuda" or (compute.device == "auto" and any(gpus)):
            shares = [cpu // count for cpu, count in zip(cpus, gpus, strict=True) if count]
            room, threads, gpu = sum(gpus), min(shares, default=1), 1
        else:
            each = sum(cpus) // (compute.workers or 1)
            threads = max(1, min(compute.threads, max(cpus), each))
            room, gpu = sum(count // threads for count in cpus), 0
        self.size, self.room = compute.workers or room, room
        if not self.size:
            raise ConRPGError(f"Ray has no {'GPU' if gpu else 'CPU'}. Add a node that has one.")
        self._kind = ray.remote(num_cpus=threads, num_gpus=gpu)(Worker)
        self._arguments = compute, max(threads, 1) if uses_models else None
        self._hired: list[Any] = []

    def hire(self) -> Any:
        self._hired.append(self._kind.remote(*self._arguments))
        return self._hired[-1]

    def dismiss(self) -> None:
        while self._hired:
            ray.kill(self._hired.pop())


def answer(call: Any) -> Any:
    """A worker's refusal comes back without Ray's traceback."""
    try:
        return ray.get(call)
    except RayTaskError as error:
        if isinstance(error.cause, ConRPGError):
            raise error.cause from None
        raise
