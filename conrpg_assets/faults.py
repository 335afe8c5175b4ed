"""Plain messages for the faults that any library may meet first."""

import re
import shutil
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from conrpg_assets.home import home
from conrpg_models.errors import ConRPGError

# DuckDB, Polars, safetensors and SQLite each wrap the system's error in a type of their own.
_DISK_IS_FULL = re.compile("No space left on device|Disk quota exceeded|disk is full")
_RESUMES = "The same command then resumes, and earlier results are unharmed."


def explanation(trace: str) -> str | None:
    # With no room even for its journal, SQLite says only this.
    no_journal = "disk I/O error" in trace and shutil.disk_usage(home()).free < 2**20
    if no_journal or _DISK_IS_FULL.search(trace):
        return f"The disk is full. Free space for {home()}, as by `conrpg clean`. {_RESUMES}"
    if re.search("MlflowException: API request to", trace):
        return f"Cannot reach the MLflow server. Start it, or check MLFLOW_TRACKING_URI. {_RESUMES}"
    return None


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except ConRPGError:
        raise
    except Exception:
        if message := explanation(traceback.format_exc()):
            raise ConRPGError(message) from None
        raise
