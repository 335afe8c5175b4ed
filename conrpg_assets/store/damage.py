"""Finds an output's damaged files, and sets the output back to before they were written."""

import zlib
from functools import cache
from pathlib import Path
from zipfile import ZipFile

from pyarrow import parquet

from conrpg_assets.store.corpus import Output

_BLOCK = 2**22


def checksums(output: Output) -> dict[str, int]:
    files = [*output.parts(), *filter(Path.is_file, output.model.glob("*"))]
    # People edit a model's card.
    return {str(f.relative_to(output.folder)): _checksum(f) for f in files if f.suffix != ".md"}


def damaged_files(output: Output) -> list[Path]:
    """By the manifest's checksums, or with none, by whether each file opens."""
    if output.finished and "checksums" in output.manifest:
        files = {output.folder / name: sum_ for name, sum_ in output.manifest["checksums"].items()}
        return [f for f, expected in files.items() if not f.exists() or _checksum(f) != expected]
    return [file for file in [*output.parts(), *_checkpoints(output)] if not _opens(file)]


def discard(output: Output, damaged: list[Path]) -> None:
    """Its stage then resumes as after a crash. A shard is written again in all its tables."""
    shards = [part for file in damaged for part in output.folder.glob(f"*/{file.name}")]
    # The manifest goes last, so that a crash in between does not hide the damage.
    for file in [*shards, *_checkpoints(output), output.folder / "manifest.json"]:
        file.unlink(missing_ok=True)


def _checkpoints(output: Output) -> list[Path]:
    return [file for file in output.folder.glob("*_state.*") if file.suffix != ".tmp"]


def _opens(file: Path) -> bool:
    try:
        if file.suffix == ".parquet":
            return parquet.read_metadata(file) is not None
        with ZipFile(file) as archive:
            return archive.testzip() is None
    except Exception:  # each kind of damage has an error type of its own
        return False


def _checksum(file: Path) -> int:
    status = file.stat()
    return _read_checksum(file, status.st_size, status.st_ctime_ns)


@cache
def _read_checksum(file: Path, *version: int) -> int:
    total = 0
    with file.open("rb") as stream:
        while block := stream.read(_BLOCK):
            total = zlib.crc32(block, total)
    return total
