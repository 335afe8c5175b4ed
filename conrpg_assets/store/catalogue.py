"""What each table and column holds, for DuckDB's comments, Dagster's pages and data cards."""

from functools import cache
from typing import Any

import yaml

from conrpg_assets.home import shipped

OWN_COLUMN = "The value of your function of this name."


@cache
def _catalogue() -> dict[str, Any]:
    return dict(yaml.safe_load((shipped("sql") / "catalogue.yaml").read_text()))


def describe_table(table: str) -> str:
    return str(_catalogue()["tables"][table])


def describe_column(table: str, column: str) -> str:
    columns = _catalogue()["columns"]
    return str(columns.get(f"{table}.{column}") or columns.get(column, OWN_COLUMN))


def main_table(asset: str) -> str | None:
    """None for a model."""
    return _catalogue()["assets"].get(asset)


def computed_from(asset: str, column: str) -> list[tuple[str, str]] | None:
    """The assets and columns behind a column; None if it is passed on under its own name."""
    origins = _catalogue()["lineage"].get(asset, {}).get(column)
    return origins and [tuple(origin.split(".")) for origin in origins]
