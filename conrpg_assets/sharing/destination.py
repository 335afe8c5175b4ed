from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from conrpg_models.errors import ConRPGError


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Like `atomically`, in a folder of the user's, where any name may be taken."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".conrpg-", dir=path.parent) as folder:
            yield (scratch := Path(folder, "new"))
            scratch.replace(path)
    except (OSError, duckdb.IOException) as error:
        raise ConRPGError(f"Cannot write {path}: {error}") from None
