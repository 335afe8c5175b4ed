"""A corpus, a profile and overrides, resolved into validated settings."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, get_origin

import yaml
from pydantic import ConfigDict, TypeAdapter, ValidationError

from conrpg_assets.readers.corpus_files import absolute, corpus_files
from conrpg_assets.readers.files import read_text
from conrpg_assets.readers.functions import function_identity, with_absolute_path
from conrpg_assets.readers.pairs import read_cases, read_pairs
from conrpg_assets.readers.preferences import read_preferences
from conrpg_assets.settings.schema import (
    FUNCTION_SETTINGS,
    MODEL_SETTINGS,
    PAIR_FILE_SETTINGS,
    Settings,
    leaves,
)
from conrpg_assets.stages.engine import require_engine
from conrpg_models.errors import ConRPGError

PROFILES = {path.stem: path for path in sorted(Path(__file__).parent.glob("profiles/*.yaml"))}
_FIELDS = {name: field for name, field, _ in leaves(Settings())}
_VALIDATOR = TypeAdapter(tuple[Settings], config=ConfigDict(allow_inf_nan=False))


@dataclass(frozen=True)
class Request:
    corpus: list[str] = field(default_factory=list)  # none: the demo's speeches
    profile: str | None = None
    overrides: dict[str, Any] = field(default_factory=dict)  # by dotted name

    def after(self, earlier: Request) -> Request:
        """Fills the blanks from an earlier request. Naming a profile discards its overrides."""
        corpus = self.corpus or earlier.corpus
        if self.profile:
            return replace(self, corpus=corpus)
        profile = earlier.profile or ("laptop" if corpus else "demo")
        return Request(corpus, profile, earlier.overrides | self.overrides)

    def over(self, *others: Request) -> Request:
        """Merges requests that are made together; the first has its way."""
        every = (self, *others)
        return Request(
            next((one.corpus for one in every if one.corpus), []),
            next((one.profile for one in every if one.profile), None),
            {name: value for one in reversed(every) for name, value in one.overrides.items()},
        )

    def checked(self) -> Request:
        """Fails now on what would fail mid-run; returns typed values and absolute paths."""
        settings = self.settings()
        corpus_files(self.corpus)
        require_engine(settings.compute)
        values = json.loads(json.dumps(flattened(asdict(settings))))
        overrides = {name: values[name] for name in self.overrides}
        if preferences := settings.ranking.preferences:
            read_preferences(Path(preferences))
        for name in overrides.keys() & {*MODEL_SETTINGS, "ranking.preferences"}:
            if overrides[name] and Path(overrides[name]).exists():
                overrides[name] = str(Path(overrides[name]).resolve())
        for name in filter(overrides.get, PAIR_FILE_SETTINGS):
            is_list = isinstance(overrides[name], list)
            paths = [
                Path(p).absolute() for p in (overrides[name] if is_list else [overrides[name]])
            ]
            for path in paths:
                next((read_cases if is_list else read_pairs)(path, settings.evaluation.columns))
            overrides[name] = list(map(str, paths)) if is_list else str(paths[0])
        for name in overrides.keys() & {*FUNCTION_SETTINGS}:
            overrides[name] = list(map(with_absolute_path, overrides[name]))
            for function in overrides[name]:
                function_identity(function)
        return Request(list(map(absolute, self.corpus)), self.profile, overrides)

    def settings(self) -> Settings:
        if self.profile not in PROFILES:
            raise ConRPGError(f"There is no profile {self.profile}. Use {', '.join(PROFILES)}.")
        chosen = _profile(self.profile) | self.overrides
        try:
            return _VALIDATOR.validate_python([nested(chosen, asdict(Settings()))])[0]
        except ValidationError as error:
            fault = error.errors()[0]
            name = ".".join(map(str, fault["loc"][1:])) or "settings"
            given = "" if isinstance(fault["input"], dict) else f" (given: {fault['input']!r})"
            problem = fault["msg"].removeprefix("Value error, ")
            raise ConRPGError(f"Invalid {name}: {problem}{given}.") from None


def nested(overrides: Mapping[str, Any], tree: dict[str, Any]) -> dict[str, Any]:
    """Writes values with dotted names into a tree of dictionaries."""
    for name, value in overrides.items():
        *sections, last = name.split(".")
        branch = tree
        for section in sections:
            branch = branch.setdefault(section, {})
        branch[last] = value
    return tree


def flattened(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Values by dotted name, refusing names that are not settings."""
    overrides: dict[str, Any] = {}
    for key, value in tree.items():
        name = f"{prefix}{key}".strip().lower()
        parent = _FIELDS.get(name.rpartition(".")[0])
        if isinstance(value, Mapping):
            overrides |= flattened(value, f"{name}.")
        elif name in _FIELDS and get_origin(_FIELDS[name].type) is tuple:
            is_list = isinstance(value, list | tuple | None)
            overrides[name] = list(value or ()) if is_list else [value]
        elif name in _FIELDS or (parent and parent.type == dict[str, float]):
            overrides[name] = value
        elif value is not None or not _inside(name):  # YAML reads an empty section as null
            raise ConRPGError(_unknown(name))
    return overrides


def read_config(path: Path) -> Request:
    """A YAML file of settings, which may name a profile."""
    tree = _parse_yaml(read_text(path), str(path)) or {}
    if not isinstance(tree, dict):
        raise ConRPGError(f"{path} must hold settings as YAML, such as 'selection: {{rho: 1}}'.")
    tree = {str(name).lower(): value for name, value in tree.items()}
    profile = tree.pop("profile", None)
    return Request([], profile and str(profile).lower(), flattened(tree))


@cache
def _profile(name: str) -> dict[str, Any]:
    return read_config(PROFILES[name]).overrides


def parse_assignment(assignment: str) -> dict[str, Any]:
    name, equals, text = assignment.partition("=")
    if not equals:
        raise ConRPGError(f"--set takes name=value, such as selection.rho=1; got {assignment!r}.")
    # YAML would read the language code "no" as false.
    is_text = name in _FIELDS and _FIELDS[name].type is str
    is_text |= name in ("adapt", "reuse") and text != "null"
    return flattened({name: text if is_text else _parse_yaml(text, f"--set {name}")})


def _parse_yaml(text: str, origin: str) -> Any:
    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, RecursionError) as error:
        raise ConRPGError(f"{origin} is not valid YAML: {error}") from None


def _inside(section: str) -> list[str]:
    return [known for known in _FIELDS if known.startswith(f"{section}.")]


def _unknown(name: str) -> str:
    same_end = [known for known in _FIELDS if known.endswith(f".{name}")]
    near = _inside(name) or same_end or get_close_matches(name, _FIELDS, n=1)
    advice = f"Did you mean {' or '.join(near[:3])}?" if near else "See docs/settings.md."
    return f"There is no setting {name}. {advice}"
