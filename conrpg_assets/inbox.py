"""The inbox folder: which corpora it holds, and whether they have finished arriving."""

import hashlib
import os
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import psutil

from conrpg_assets.home import home, inbox
from conrpg_assets.readers.corpus_files import files_under
from conrpg_assets.store.corpus import key_of, name_for

# What browsers and copying tools call a file until it is whole.
_PARTIAL = (".part", ".partial", ".filepart", ".crdownload", ".download", ".tmp")
# Hashing more would outlast a sensor's tick, so a larger corpus goes by sizes and dates.
_MOST_BYTES_HASHED = 2 * 2**30


def files_of(paths: Iterable[Path]) -> list[Path]:
    found = (file for path in paths for file in (files_under(path) if path.is_dir() else [path]))
    return sorted(filter(Path.is_file, found))


def signature(files: Iterable[Path]) -> str:
    """Changes whenever a file is written, without reading any."""
    return key_of([(str(f), (s := f.stat()).st_size, s.st_mtime_ns, s.st_ctime_ns) for f in files])


@dataclass(frozen=True)
class Arrival:
    name: str
    paths: list[Path]

    @cached_property
    def settings_files(self) -> list[Path]:
        """Kept outside the inbox, because settings can name code to run."""
        named = (home() / "inbox_settings" / f"{stem}.yaml" for stem in (self.name, "default"))
        return list(filter(Path.is_file, named))

    @cached_property
    def files(self) -> list[Path]:
        return [*files_of(self.paths), *self.settings_files]

    def is_complete(self) -> bool:
        quiet = float(os.environ.get("CONRPG_INBOX_QUIET_SECONDS") or 60)
        # A folder's own date shows rsync's hidden files coming and going.
        folders = {*self.paths, *(file.parent for file in self.files)} - {inbox()}
        changed = max(path.stat().st_ctime for path in [*self.files, *folders])
        return (
            len(self.files) > len(self.settings_files)
            and time.time() - changed >= quiet
            and not any(file.suffix.lower() in _PARTIAL for file in self.files)
            and _open_for_writing().isdisjoint(self.files)
        )

    def digest(self) -> str:
        """The same for a second copy of the same files."""
        if sum(file.stat().st_size for file in self.files) > _MOST_BYTES_HASHED:
            return signature(self.files)
        digests = []
        for file in self.files:
            with file.open("rb") as stream:
                digests.append((str(file), hashlib.file_digest(stream, "sha256").hexdigest()))
        return key_of(digests)


def arrivals() -> list[Arrival]:
    """Each file or folder is a corpus; news.1.jsonl and news.2.jsonl are one."""
    inbox().mkdir(parents=True, exist_ok=True)
    paths = defaultdict(list)
    for path in sorted(inbox().iterdir()):
        if not path.name.startswith((".", "~$")):
            stem, name = path.name.partition(".")[0], name_for(path)
            # Names in other scripts would all become the same.
            paths[name if stem.isascii() else f"{name[:55]}-{key_of(stem)[:8]}"].append(path)
    return [Arrival(*item) for item in paths.items()]


def _open_for_writing() -> set[Path]:
    """On this machine. A stalled copy leaves its file unchanged, but open."""
    files = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            files |= {Path(f.path) for f in process.open_files() if getattr(f, "mode", "w") != "r"}
    return files
