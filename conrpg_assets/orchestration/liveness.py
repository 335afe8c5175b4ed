"""Closes the runs whose process was killed. They would hold the pool and the queue forever."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import dagster as dg
from filelock import FileLock, Timeout

from conrpg_assets.home import home


@contextmanager
def alive(instance: dg.DagsterInstance, run_id: str) -> Iterator[None]:
    """Leaves a file behind if the process dies, and the system then frees that file's lock."""
    marker = home() / "running" / run_id
    marker.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock := marker.with_suffix(".lock")):
        marker.touch()
        try:
            yield
        finally:
            instance.event_log_storage.free_concurrency_slots_for_run(run_id)
            marker.unlink()
    lock.unlink(missing_ok=True)


def close_killed_runs(instance: dg.DagsterInstance) -> None:
    for marker in (path for path in home().glob("running/*") if not path.suffix):
        lock = marker.with_suffix(".lock")
        with suppress(Timeout):
            with FileLock(lock, blocking=False):
                if marker.exists():
                    _close(instance, marker.name)
                    marker.unlink()
            lock.unlink(missing_ok=True)


def _close(instance: dg.DagsterInstance, run_id: str) -> None:
    from conrpg_assets.orchestration.tracking import mark_killed

    if (run := instance.get_run_by_id(run_id)) and not run.is_finished:
        instance.report_run_failed(run, "The run's process was killed.")
    instance.event_log_storage.free_concurrency_slots_for_run(run_id)
    mark_killed(run_id)
