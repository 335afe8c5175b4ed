"""From what the user names to the files of a corpus."""

import glob
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from xopen import xopen

from conrpg_assets.home import home
from conrpg_assets.readers.files import (
    COMPRESSIONS,
    MARKDOWN,
    PLAIN_TEXT,
    format_of,
    reading,
    require_sane_size,
)
from conrpg_assets.readers.records import DELIMITED, JSON_LINES, PARQUET
from conrpg_models.errors import ConRPGError

HUB = "hf:"
HTML, WARC, WORKBOOK = (".html", ".htm", ".xhtml"), (".warc", ".wet"), (".xlsx",)
TABLES = (*DELIMITED, *WORKBOOK, *PARQUET)
_READ = (*JSON_LINES, *PLAIN_TEXT, *MARKDOWN, *HTML, *TABLES, *WARC)
_FORMATS = f"The formats are {', '.join(_READ)}, plain or as {', '.join(COMPRESSIONS)} or .zip."
_CHUNK = 2**20


def absolute(source: str) -> str:
    if not source.startswith(HUB):
        return str(Path(source).expanduser().absolute())
    local = Path(source.removeprefix(HUB))
    return f"{HUB}{local.absolute()}" if local.is_dir() else source


def matches(source: str) -> list[Path]:
    """A path that exists is no pattern, whatever characters it holds."""
    if Path(source).exists():
        return [Path(source)]
    return sorted(map(Path, glob.glob(source, recursive=True)))  # noqa: PTH207


def corpus_files(sources: Sequence[str]) -> dict[Path, bool]:
    """Each file, and whether it was named itself and not just found."""
    files: dict[Path, bool] = {}
    for source in (str(Path(one).expanduser()) for one in sources if not one.startswith(HUB)):
        if (path := Path(source)).exists() and not path.is_dir():
            if format_of(path) and not _is_readable(path):
                raise ConRPGError(f"{path} is not in a corpus format. {_FORMATS}")
            files[path] = True
            continue
        if not matches(source):
            raise ConRPGError(
                f"{source} {'matches nothing' if '*' in source else 'does not exist'}."
            )
        if not (found := list(filter(_is_readable, _found(source)))):
            raise ConRPGError(f"{source} holds no corpus files. {_FORMATS}")
        files |= {file: files.get(file, False) for file in found}
    return files


def skipped_files(sources: Sequence[str]) -> list[Path]:
    named = set(map(Path, sources))
    return [f for source in sources for f in _found(source) if not (f in named or _is_readable(f))]


def _is_readable(path: Path) -> bool:
    return format_of(path) in (*_READ, ".zip")


def _found(source: str) -> Iterator[Path]:
    for path in matches(source):
        yield from files_under(path) if path.is_dir() else [path]


def files_under(folder: Path) -> Iterator[Path]:
    """Leaves out what is hidden, an office program's locks, and our own outputs."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(
            name for name in folders if name[0] != "." and Path(parent, name).resolve() != home()
        )
        yield from (Path(parent, n) for n in sorted(names) if not n.startswith((".", "~$")))


def unpacked(path: Path) -> Iterator[tuple[str, Path]]:
    """A name and a readable file for the file itself, or for each one in a zip archive."""
    needs_seeking = format_of(path) in (*PARQUET, *WORKBOOK) and path.suffix.lower() in COMPRESSIONS
    if not needs_seeking and format_of(path) != ".zip":
        yield path.name, path
        return
    with TemporaryDirectory() as folder, reading(path):
        if needs_seeking:
            with (
                xopen(path, "rb", threads=0) as packed,
                (copy := Path(folder, path.stem)).open("wb") as out,
            ):
                while out.write(packed.read(_CHUNK)):
                    require_sane_size(path, out.tell())
            yield path.name, copy
            return
        with ZipFile(path) as archive:
            require_sane_size(path, sum(member.file_size for member in archive.infolist()))
            for name in sorted(archive.namelist()):
                # Only the last part of a name is used, so that no member can leave the folder.
                copy = Path(folder, f"member{''.join(PurePosixPath(name).suffixes[-2:])}")
                hidden = any(
                    part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts
                )
                if not (hidden or name.endswith("/")) and format_of(copy) in _READ:
                    with archive.open(name) as packed, copy.open("wb") as out:
                        shutil.copyfileobj(packed, out)
                    yield f"{path.name}/{name}", copy
