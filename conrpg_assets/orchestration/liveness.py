"""Closes the runs whose process was killed. They would hold the pool and the queue forever."""

from contextlib import suppress
from functools import cache

import dagster as dg
from filelock import FileLock, Timeout

from conrpg_assets.home import home


@cache
def mark_alive(run_id: str) -> FileLock:
    """Leaves a file behind, whose lock the system frees when this process ends."""
    marker = home() / "running" / run_id
    marker.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(marker.with_suffix(".lock"))
    lock.acquire()
    marker.touch()
    return lock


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
    run = instance.get_run_by_id(run_id)
    if run and not run.is_success:
        from conrpg_assets.orchestration.tracking import mark_killed

        if not run.is_finished:
            instance.report_run_failed(run, "The run's process was killed.")
        instance.event_log_storage.free_concurrency_slots_for_run(run_id)
        mark_killed(run_id)
