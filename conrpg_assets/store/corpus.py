"""A corpus's folder: every output under its key, and which outputs are current.

<asset>/<key>/<table>/part-00000.parquet   written once, never changed
<asset>/<key>/manifest.json                written last: the output is finished
current.json                               the key that each asset last produced
"""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from conrpg_assets.home import home
from conrpg_assets.settings.request import Request
from conrpg_models.errors import ConRPGError

FORMAT = 1
DEMO = "demo"  # the name of the corpus that needs no files
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_KEY = re.compile("[0-9a-f]{16}")


def key_of(identity: Any) -> str:
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]


def name_for(path: Path) -> str:
    """The name that a file or folder gives its corpus."""
    stem = path.name.partition(".")[0]
    return re.sub(r"[^A-Za-z0-9_-]+", "_", stem).strip("_-")[:64] or "corpus"


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yields a scratch path that takes the place of `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{path.name}.tmp")
    scratch.unlink(missing_ok=True)
    try:
        yield scratch
        if not scratch.is_symlink():
            with scratch.open("r+b") as stream:
                os.fsync(stream.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: Path, content: dict[str, Any]) -> None:
    text = json.dumps({**content, "format": FORMAT}, indent=2, sort_keys=True)
    if not path.exists() or path.read_bytes() != text.encode():
        with atomically(path) as scratch:
            scratch.write_text(text)


def read_json(path: Path) -> dict[str, Any]:
    """Empty if there is no such file."""
    if not path.exists():
        return {}
    try:
        content: dict[str, Any] = json.loads(path.read_text())
        is_newer = content.pop("format") > FORMAT
    except ValueError, KeyError, TypeError, AttributeError:
        raise ConRPGError(f"{path} is damaged. Delete it, and run the corpus again.") from None
    if is_newer:
        raise ConRPGError(f"{path} was written by a newer ConRPG. Upgrade to open it.")
    return content


@dataclass(frozen=True)
class Output:
    """What one asset produced, or is producing, under one key."""

    folder: Path

    @property
    def key(self) -> str:
        return self.folder.name

    @property
    def asset(self) -> str:
        return self.folder.parent.name

    @property
    def model(self) -> Path:
        return self.folder / "model"

    @property
    def corpus(self) -> Corpus:
        return Corpus(self.folder.parents[1].name)

    @property
    def model_key(self) -> str:
        """The key of the output that trained this one's model, which may be borrowed."""
        return str(self.manifest["notes"].get("model_key", self.key))

    def state_file(self, training: str) -> Path:
        return self.folder / f"{training}_state.pt"

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder that workers see too. A killed attempt's is cleared first."""
        shutil.rmtree(folder := self.folder / "scratch", ignore_errors=True)
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    @property
    def finished(self) -> bool:
        return (self.folder / "manifest.json").exists()

    @cached_property
    def manifest(self) -> dict[str, Any]:
        return read_json(self.folder / "manifest.json")

    def finish(self, manifest: dict[str, Any]) -> None:
        write_json(self.folder / "manifest.json", manifest)
        for state in self.folder.glob("*_state.*"):
            state.unlink()

    def inputs(self) -> dict[str, Output]:
        keys = self.manifest.get("inputs", {})
        return {asset: Output(self.folder.parents[1] / asset / key) for asset, key in keys.items()}

    def lineage(self) -> dict[str, Output]:
        """This output and all behind it, even those that have been superseded since."""
        outputs, waiting = dict[str, Output](), [self]
        for output in waiting:
            if outputs.setdefault(output.asset, output) is output:
                waiting += output.inputs().values()
        return outputs

    def siblings(self) -> list[Output]:
        """The asset's finished outputs."""
        return [Output(path.parent) for path in sorted(self.folder.parent.glob("*/manifest.json"))]

    def part(self, table: str, index: int = 0) -> Path:
        return self.folder / table / f"part-{index:05}.parquet"

    def parts(self, table: str = "*") -> list[Path]:
        return sorted(self.folder.glob(f"{table}/part-*.parquet"))


def _last_worked_on(folder: Path) -> int:
    manifest = folder / "manifest.json"
    return (manifest if manifest.exists() else folder).stat().st_mtime_ns


class Corpus:
    def __init__(self, name: str) -> None:
        if not _NAME.fullmatch(name):
            raise ConRPGError(
                f"{name!r} cannot name a corpus. Use up to 64 letters, digits, '_', '.' and '-', "
                "starting with a letter or digit."
            )
        self.name = name
        self.folder = home() / "corpora" / name
        self.database = self.folder / "conrpg.duckdb"
        self.model = self.folder / "model"
        self.finetuned = self.folder / "finetuned"
        self.champion = self.folder / "champion"
        self.labels = self.folder / "labels.jsonl"

    @staticmethod
    def all() -> list[Corpus]:
        return [Corpus(path.parent.name) for path in sorted(home().glob("corpora/*/request.json"))]

    def lock(self) -> FileLock:
        """Held for the whole of a run. The system frees it if the process dies."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / "run.lock")

    def is_running(self) -> bool:
        try:
            with self.lock().acquire(blocking=False):
                return False
        except Timeout:
            return True

    def last_request(self) -> Request:
        stored = read_json(self.folder / "request.json")
        # Files inside the home, such as the inbox's, have moved with it.
        old, new = (json.dumps(f"{one}/")[:-1] for one in (stored.pop("home", home()), home()))
        return Request(**json.loads(json.dumps(stored).replace(old, new)))

    def remember(self, request: Request) -> None:
        write_json(self.folder / "request.json", {**asdict(request), "home": str(home())})

    def output(self, asset: str, key: str) -> Output:
        return Output(self.folder / asset / key)

    def current(self) -> dict[str, Output]:
        keys = read_json(self.folder / "current.json")
        outputs = {asset: self.output(asset, key) for asset, key in keys.items()}
        return {asset: output for asset, output in outputs.items() if output.finished}

    def set_current(self, outputs: dict[str, Output]) -> None:
        for asset, link in (("paraphrase_model", self.model), ("finetuned_model", self.finetuned)):
            # A run with no fine-tuning leaves the link to the last fine-tuned model.
            if asset in outputs and outputs[asset].model.exists():
                self.point(link, outputs[asset])
        write_json(self.folder / "current.json", {a: output.key for a, output in outputs.items()})

    def point(self, link: Path, output: Output) -> None:
        target = output.model.relative_to(self.folder)
        if not link.is_symlink() or link.readlink() != target:
            with atomically(link) as scratch:
                scratch.symlink_to(target, target_is_directory=True)

    def linked(self, link: Path) -> Output | None:
        return Output(self.folder / link.readlink().parent) if link.exists() else None

    def outputs(self) -> list[Output]:
        """Finished or not, oldest first."""
        folders = (path for path in self.folder.glob("*/*/") if _KEY.fullmatch(path.name))
        own = (path for path in folders if path.is_dir() and not path.parent.is_symlink())
        return [Output(path) for path in sorted(own, key=_last_worked_on)]

    def unfinished(self) -> Output | None:
        """What is being built, or was when the last run was interrupted."""
        return next((one for one in self.outputs()[-1:] if not one.finished), None)

    def trained(self) -> dict[str, Output]:
        """The outputs behind the current paraphraser."""
        if "paraphrase_model" not in (current := self.current()):
            raise ConRPGError(f"There is no trained corpus called {self.name} to adapt.")
        return current["paraphrase_model"].lineage()

    def require(self, asset: str) -> dict[str, Output]:
        """The current outputs of an asset and its ancestors, which must agree with each other."""
        current, outputs = self.current(), dict[str, Output]()

        def add(asset: str) -> Output:
            if asset not in current:
                raise ConRPGError(f"{self.name} has no {asset} yet. Materialize {asset} first.")
            if asset not in outputs:
                outputs[asset] = current[asset]
                for parent, key in current[asset].manifest["inputs"].items():
                    if add(parent).key != key:
                        raise ConRPGError(
                            f"{asset} of {self.name} was made from an earlier {parent}. "
                            f"Materialize {asset} again first."
                        )
            return current[asset]

        add(asset)
        return outputs
