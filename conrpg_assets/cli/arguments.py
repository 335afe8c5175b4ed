"""Options that several commands take."""

from typing import Annotated, Any

from typer import Option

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
