"""The settings as Dagster run configuration."""

from dataclasses import fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, Literal, get_args, get_origin

import dagster as dg

from conrpg_assets.settings.request import PROFILES, Request, flattened, nested, read_config
from conrpg_assets.settings.schema import Settings


def config_schema() -> dict[str, dg.Field]:
    """Nothing is required: what is left out stays as in the corpus's last run."""
    return {
        "corpus": _optional([str], "Files or folders of text. A new corpus needs them."),
        "profile": _optional(
            _choice("profile", list(PROFILES)), "Naming one discards earlier changes to settings."
        ),
        "settings_files": _optional([str], "YAML files that replace the last run's settings."),
        **_section(Settings),
    }


def request_from(config: dict[str, Any]) -> Request:
    settings = dict(config)
    corpus, profile = settings.pop("corpus", []), settings.pop("profile", None)
    files = [read_config(Path(path)) for path in settings.pop("settings_files", ())]
    fallback = Request(profile="laptop" if files else None)
    return Request(corpus, profile, flattened(settings)).over(*files, fallback)


def config_from(request: Request) -> dict[str, Any]:
    return nested(request.overrides, {"corpus": request.corpus, "profile": request.profile})


def _optional(kind: Any, description: str | None) -> dg.Field:
    return dg.Field(kind, is_required=False, description=description)


def _choice(name: str, values: list[str]) -> dg.Enum:
    return dg.Enum(name, [dg.EnumValue(value) for value in values])


def _section(section: Any) -> dict[str, dg.Field]:
    return {
        field.name: _optional(_type(field.name, field.type), field.metadata.get("description"))
        for field in fields(section)
    }


def _type(name: str, annotation: Any) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if is_dataclass(annotation):
        return _section(annotation)
    if origin is Literal:
        return _choice(name, list(arguments))
    if origin is UnionType:
        return dg.Noneable(arguments[0])
    if origin is tuple:
        return dg.Array(_type(name, arguments[0]))
    return dg.Map(*arguments) if origin is dict else annotation
