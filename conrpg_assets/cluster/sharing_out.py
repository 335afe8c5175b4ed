"""Gives each shard to a free worker, and a lost worker's shard to another."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import ray
from ray.exceptions import OutOfMemoryError, RayActorError

from conrpg_assets.cluster.connection import connected
from conrpg_assets.cluster.workers import Staff, answer
from conrpg_assets.stages.engine import Host, Log, Numbered, Start
from conrpg_models.errors import ConRPGError

LOST = RayActorError, OutOfMemoryError
_QUIET_SECONDS = 60


def work_on_ray(
    shards: Iterator[Numbered], start: Start, host: Host, log: Log, uses_models: bool
) -> Iterator[Numbered]:
    if not (queue := list(islice(shards, 1))):
        return
    with connected(host.compute.address):
        staff = Staff(host.compute, uses_models)
        try:
            queue += islice(shards, staff.size - 1)
            yield from _share_out(queue, shards, staff, start, host, log)
        finally:
            staff.dismiss()


def _share_out(
    queue: list[Numbered],
    rest: Iterator[Numbered],
    staff: Staff,
    start: Start,
    host: Host,
    log: Log,
) -> Iterator[Numbered]:
    """Ray's own retries would wait for the lost worker, which never returns if its node is gone."""
    # Each call's worker, and its shard; none while it loads.
    calls: dict[Any, tuple[Any, Numbered | None]] = {}
    names: dict[Any, str] = {}
    idle: list[Any] = []
    losses = 0  # since the last result

    def hire() -> None:
        worker = staff.hire()
        calls[worker.start.remote(start)] = worker, None

    for _ in queue:
        hire()
    while queue or any(shard for _, shard in calls.values()):
        if not (done := ray.wait(list(calls), timeout=_QUIET_SECONDS)[0]):
            if not any(shard for _, shard in calls.values()):
                log("Waiting for Ray to place and start a worker.")
            continue
        worker, shard = calls.pop(done[0])
        try:
            result = answer(done[0])
        except LOST as error:
            if (losses := losses + 1) > 2 * staff.size:
                raise ConRPGError(f"Ray's workers keep dying. The last one: {error}") from None
            log(f"Lost {names.get(worker, 'a worker')}; its work goes to another.")
            queue += [shard] if shard else []
            hire()
            shard = None
        else:
            idle.append(worker)
            if not shard:
                names[worker] = f"worker {len(names) + 1} on {result[0]}"
                host.notes |= result[1]
        while idle and queue:
            taker, following = idle.pop(), queue.pop(0)
            calls[taker.work.remote(following[1])] = taker, following
            queue += islice(rest, 0 if queue else 1)
        if shard:
            losses = 0
            log(f"Shard {shard[0]} was done by {names[worker]}.")
            yield shard[0], result
