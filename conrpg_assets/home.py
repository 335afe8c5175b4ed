"""Where state lives."""

import os
import shutil
from pathlib import Path

from filelock import FileLock


def dagster_url() -> str:
    return f"http://127.0.0.1:{os.environ.get('CONRPG_DAGSTER_PORT') or 3000}"


def mlflow_url() -> str:
    if tracking_uri().startswith("http"):
        return tracking_uri().rstrip("/")
    return f"http://127.0.0.1:{os.environ.get('CONRPG_MLFLOW_PORT') or 5000}"


def home() -> Path:
    return Path(os.environ.get("CONRPG_HOME") or "conrpg_home").expanduser().resolve()


def inbox() -> Path:
    return Path(os.environ.get("CONRPG_INBOX") or home() / "inbox").expanduser().resolve()


def shipped(name: str) -> Path:
    """A top-level folder of the repository, which the wheel holds inside this package."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


def setup_lock() -> FileLock:
    """Held while Dagster's or MLflow's database is created: their first use races."""
    home().mkdir(parents=True, exist_ok=True)
    return FileLock(home() / "setup.lock")


def dagster_home() -> Path:
    """The user's DAGSTER_HOME or ours, given our settings if it is new."""
    folder = Path(os.environ.get("DAGSTER_HOME") or home() / "dagster").expanduser().resolve()
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        # Written elsewhere first: an empty file would be taken for the user's settings.
        home().mkdir(parents=True, exist_ok=True)
        draft = shutil.copy(
            shipped("dagster_home") / "dagster.yaml", home() / f".{os.getpid()}.tmp"
        )
        shutil.move(draft, folder / "dagster.yaml")
    return folder


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{home() / 'mlflow.db'}"
