"""MLflow: a run for each pipeline run, and a child for each stage."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag

from conrpg_assets.home import dagster_url, mlflow_url
from conrpg_assets.orchestration.experiment import open_experiment
from conrpg_assets.settings.request import Request
from conrpg_assets.settings.schema import leaves
from conrpg_assets.store.corpus import Output

_CURVE_POINTS = 1000


def dagster_tags(run_id: str) -> dict[str, str]:
    link = f"{dagster_url()}/runs/{run_id}"
    return {
        "dagster.run_id": run_id,
        "dagster.url": link,
        "mlflow.note.content": f"[This run in Dagster]({link})",
    }


class Tracker:
    def __init__(self, corpus: str, request: Request, title: str, tags: dict[str, str]) -> None:
        self._client, self._experiment = open_experiment()
        self._tags = {"corpus": corpus, **tags}
        self.run_id = self._start(f"{corpus} ({title})", {})
        self.failed = False
        settings = {name: value for name, _, value in leaves(request.settings())}
        _log(self._client, self.run_id, params={"profile": request.profile, **settings})

    def url(self, run_id: str) -> str:
        return f"{mlflow_url()}/#/experiments/{self._experiment}/runs/{run_id}"

    def close(self) -> None:
        self._client.set_terminated(self.run_id, "FAILED" if self.failed else "FINISHED")

    @contextmanager
    def stage(self, asset: str) -> Iterator[str]:
        run_id = self._start(asset, {"mlflow.parentRunId": self.run_id, "asset": asset})
        try:
            yield run_id
        except BaseException:
            self.failed = True
            self._client.set_terminated(run_id, "FAILED")
            raise
        self._client.set_terminated(run_id)

    def record(self, run_id: str, asset: str, output: Output, cached: bool) -> None:
        """A cached stage is recorded in full too, so that any two runs compare."""
        manifest = output.manifest
        values = {name: [(0, value)] for name, value in manifest["metrics"].items()}
        tags = {**manifest["notes"], "key": output.key, "cached": cached}
        _log(self._client, run_id, manifest["settings"], values | manifest["curves"], tags)
        _log(
            self._client,
            self.run_id,
            curves={f"{asset}.{name}": one for name, one in values.items()},
        )

    def tag(self, run_id: str, tags: Mapping[str, str]) -> None:
        _log(self._client, run_id, tags=tags)

    def _start(self, name: str, tags: dict[str, str]) -> str:
        run = self._client.create_run(self._experiment, tags=self._tags | tags, run_name=name)
        return str(run.info.run_id)


def mark_killed(dagster_run: str) -> None:
    client, experiment = open_experiment()
    running = f"tags.`dagster.run_id` = '{dagster_run}' AND attributes.status = 'RUNNING'"
    for run in client.search_runs([experiment], running):
        client.set_terminated(run.info.run_id, "KILLED")


def log_result(
    name: str,
    tags: Mapping[str, str],
    params: Mapping[str, Any],
    metrics: Mapping[str, float],
    files: Callable[[Path], None],
) -> None:
    """A run for work that is over. `files` writes its artifacts into a folder."""
    client, experiment = open_experiment()
    run_id = client.create_run(experiment, tags=dict(tags), run_name=name).info.run_id
    _log(client, run_id, params, {name: [(0, value)] for name, value in metrics.items()})
    with TemporaryDirectory() as folder:
        files(Path(folder))
        client.log_artifacts(run_id, folder)
    client.set_terminated(run_id)


def _log(
    client: MlflowClient,
    run_id: str,
    params: Mapping[str, Any] | None = None,
    curves: Mapping[str, list[Any]] | None = None,
    tags: Mapping[str, Any] | None = None,
) -> None:
    now = int(time.time() * 1000)
    client.log_batch(
        run_id,
        metrics=[
            Metric(name, value, now, step)
            for name, points in (curves or {}).items()
            for step, value in points[:: len(points) // _CURVE_POINTS + 1]
        ],
        params=[Param(name, str(value)) for name, value in (params or {}).items()],
        tags=[RunTag(name, str(value)) for name, value in (tags or {}).items()],
    )
