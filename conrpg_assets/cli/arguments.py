"""Options that several commands take."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from conrpg_assets.settings.request import Request

Name = Annotated[str | None, Option(help="The corpus's name; needed when there are several.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON Lines and nothing else.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="A.B=V", help="One setting; may be repeated.")
]


def overrides_from(assignments: list[str] | None, options: dict[str, Any]) -> dict[str, Any]:
    """`options` are settings that have an option of their own; None means not given."""
    from conrpg_assets.settings.request import parse_assignment

    overrides = {name: value for name, value in options.items() if value is not None}
    for assignment in assignments or ():
        overrides |= parse_assignment(assignment)
    return overrides


def request_from(
    corpus: list[str] | None,
    profile: str | None,
    config: Path | None,
    assignments: list[str] | None,
    adapt: str | None,
) -> Request:
    from conrpg_assets.settings.request import Request, read_config

    overrides = overrides_from(assignments, {"adapt": adapt})
    typed = Request(corpus or [], profile and profile.lower(), overrides)
    return typed.over(read_config(config)) if config else typed
