"""Where shards are worked on: in this process, or on Ray's workers.

A worker is given a shard and returns its rows. Only the run's own process writes parts.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from conrpg_models.errors import ConRPGError
from conrpg_models.options import Compute

if TYPE_CHECKING:
    from conrpg_models.network.runtime import Runtime


@dataclass
class Host:
    """The process that does the work."""

    compute: Compute
    notes: dict[str, str] = field(default_factory=dict)

    @cached_property
    def runtime(self) -> Runtime:
        from conrpg_models.network.runtime import choose_runtime

        runtime = choose_runtime(self.compute)
        self.notes |= {"device": runtime.device.type, "precision": runtime.precision}
        return runtime


Log = Callable[[str], None]
# Loads the models, once in each worker, and returns what turns a shard into its result.
Start = Callable[[Host], Callable[[Any], Any]]
Numbered = tuple[int, Any]


def require_engine(compute: Compute) -> None:
    if compute.engine == "ray" and not find_spec("ray"):
        raise ConRPGError("compute.engine=ray needs Ray. In the clone, run: pip install '.[ray]'")
    if compute.engine != "ray" and (compute.address or compute.workers):
        raise ConRPGError("compute.address and compute.workers need compute.engine=ray.")


def work_through(
    shards: Iterable[Numbered], start: Start, host: Host, log: Log, uses_models: bool = True
) -> Generator[Numbered]:
    """Each shard's result, as it comes. With no shards, nothing is loaded."""
    if host.compute.engine == "ray":
        from conrpg_assets.cluster.sharing_out import work_on_ray

        yield from work_on_ray(iter(shards), start, host, log, uses_models)
        return
    work = None
    for index, shard in shards:
        work = work or start(host)
        yield index, work(shard)


def in_order(results: Iterable[Numbered]) -> Iterator[Numbered]:
    """Of shards that are numbered from 0."""
    early, due = {}, 0
    for index, result in results:
        early[index] = result
        while due in early:
            yield due, early.pop(due)
            due += 1
