"""Opens MLflow's experiment, and looks after the database that a home keeps for it."""

import os
import sqlite3
from contextlib import closing

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from conrpg_assets.home import home, setup_lock, tracking_uri
from conrpg_models.errors import ConRPGError

EXPERIMENT = "conrpg"
# Without it, MLflow opens the experiment in its view for prompts and traces.
_TRAINING_VIEW = {"mlflow.experimentKind": "custom_model_development"}
# MLflow stores absolute paths in these, and has no call that changes them.
_PATH_COLUMNS = (
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
    ("experiments", "artifact_location"),
)


def open_experiment() -> tuple[MlflowClient, str]:
    named, artifacts = os.environ.get("MLFLOW_TRACKING_URI"), (home() / "mlflow_artifacts").as_uri()
    try:
        with setup_lock():
            client = MlflowClient(named, registry_uri=named) if named else _own_client()
            if not (experiment := client.get_experiment_by_name(EXPERIMENT)):
                location = None if tracking_uri().startswith(("http", "databricks")) else artifacts
                return client, client.create_experiment(EXPERIMENT, location, _TRAINING_VIEW)
            if not named and experiment.artifact_location != artifacts:
                _follow_move(experiment.artifact_location, artifacts)
            return client, experiment.experiment_id
    except MlflowException as error:
        raise ConRPGError(f"Cannot use MLflow; check MLFLOW_TRACKING_URI. {error}") from None


def _own_client() -> MlflowClient:
    """MLflow creates its tables in many steps, and cannot go on after a crash between them."""
    database, unfinished = home() / "mlflow.db", home() / "mlflow.db.unfinished"
    if unfinished.exists() or not database.exists():
        unfinished.touch()
        for remains in (database, *home().glob("mlflow.db-*")):
            remains.unlink(missing_ok=True)
    client = MlflowClient(tracking_uri(), registry_uri=tracking_uri())
    unfinished.unlink(missing_ok=True)
    return client


def _follow_move(old: str, new: str) -> None:
    with closing(sqlite3.connect(home() / "mlflow.db", timeout=30)) as database, database:
        for table, column in _PATH_COLUMNS:
            database.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, new))
