"""The sensors and the schedule."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from uuid import uuid4

import dagster as dg
from filelock import FileLock

from conrpg_assets.home import home
from conrpg_assets.inbox import Arrival, arrivals, signature
from conrpg_assets.orchestration.corpora import CORPORA, observe_files
from conrpg_assets.orchestration.liveness import close_killed_runs
from conrpg_assets.store.corpus import Corpus, read_json, write_json
from conrpg_models.errors import ConRPGError

_TAG = "conrpg/inbox"
# A request that has not become a run by then was lost, or was only a test of the sensor.
_SECONDS_TO_LAUNCH = 300


@dg.sensor(
    job_name="pipeline", minimum_interval_seconds=10, default_status=dg.DefaultSensorStatus.RUNNING
)
def inbox_sensor(context: dg.SensorEvaluationContext) -> Iterator[dg.RunRequest | dg.SkipReason]:
    """Runs each corpus in the inbox that is new or has changed."""
    yield from _inbox_runs(context.instance)


@dg.schedule(
    job_name="pipeline", cron_schedule="0 2 * * *", default_status=dg.DefaultScheduleStatus.RUNNING
)
def nightly_inbox(context: dg.ScheduleEvaluationContext) -> Iterator[dg.RunRequest | dg.SkipReason]:
    """The same at 02:00 UTC. Stop `inbox_sensor` to run only at night."""
    yield from _inbox_runs(context.instance)


@dg.sensor(minimum_interval_seconds=30, default_status=dg.DefaultSensorStatus.RUNNING)
def changed_files(context: dg.SensorEvaluationContext) -> None:
    """Marks a corpus as unsynced when its files change. It starts no run."""
    for corpus in Corpus.all():
        # A file may vanish while it is looked at.
        with suppress(OSError, ConRPGError):
            observe_files(context.instance, corpus)


@dg.sensor(minimum_interval_seconds=30, default_status=dg.DefaultSensorStatus.RUNNING)
def killed_runs(context: dg.SensorEvaluationContext) -> None:
    """Marks a run as failed if its process has died, so that the runs behind it can start."""
    close_killed_runs(context.instance)


def _inbox_runs(instance: dg.DagsterInstance) -> list[dg.RunRequest] | list[dg.SkipReason]:
    """The sensor and the schedule share one record, as Dagster keeps their run keys apart."""
    requests, notes, record = [], [], home() / "inbox.json"
    home().mkdir(parents=True, exist_ok=True)
    with FileLock(home() / "inbox.lock"):
        claims = read_json(record).get("corpora", {})
        for arrival in arrivals():
            try:
                if request := _request(arrival, claims.setdefault(arrival.name, {}), instance):
                    requests.append(request)
                elif claims[arrival.name].get("signature") != signature(arrival.files):
                    notes.append(f"{arrival.name} is still arriving.")
            except OSError as error:
                notes.append(f"Cannot read {arrival.name}: {error}.")
        write_json(record, {"corpora": claims})
    return requests or [dg.SkipReason(" ".join(notes) or "Nothing in the inbox has changed.")]


def _request(
    arrival: Arrival, claim: dict[str, Any], instance: dg.DagsterInstance
) -> dg.RunRequest | None:
    """Updates `claim`, which is what was last requested for this corpus."""
    if "requested_at" in claim:
        if instance.get_runs_count(dg.RunsFilter(tags={_TAG: claim["request"]})):
            del claim["requested_at"]
        elif time.time() - claim["requested_at"] > _SECONDS_TO_LAUNCH:
            claim.clear()
    seen = signature(arrival.files)
    if claim.get("signature") == seen or not arrival.is_complete():
        return None
    earlier, digest = claim.get("digest"), arrival.digest()
    claim |= {"signature": seen, "digest": digest}
    if digest == earlier:
        return None
    claim |= {"request": uuid4().hex, "requested_at": time.time()}
    instance.add_dynamic_partitions(CORPORA, [arrival.name])
    config = {
        "corpus": list(map(str, arrival.paths)),
        "settings_files": list(map(str, arrival.settings_files)),
    }
    return dg.RunRequest(
        claim["request"],
        {"resources": {"conrpg": {"config": config}}},
        {_TAG: claim["request"]},
        partition_key=arrival.name,
    )
