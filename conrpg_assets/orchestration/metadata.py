"""What an asset's page shows of its output."""

from typing import Any

import dagster as dg
import polars as pl
from duckdb import DuckDBPyRelation

from conrpg_assets.store.catalogue import computed_from, describe_column, describe_table, main_table
from conrpg_assets.store.corpus import Output
from conrpg_assets.store.tables import connect

_STORED_AS = {"scored_pairs": "pair_features"}
_SAMPLE_ROWS = 5
_CELL_CHARACTERS = 300


def output_metadata(output: Output) -> dict[str, Any]:
    return {
        **output.manifest["metrics"],
        **output.manifest["notes"],
        "folder": dg.MetadataValue.path(output.folder),
        # Last, as the sample is tall.
        **_table_metadata(output),
    }


def _table_metadata(output: Output) -> dict[str, Any]:
    if not (table := main_table(output.asset)):
        return {}
    if not output.parts(_STORED_AS.get(table, table)):
        return {"dagster/partition_row_count": 0}
    with connect({output.asset: output}) as database:
        rows = database.table(table)
        columns = [
            dg.TableColumn(name, str(kind), describe_column(table, name))
            for name, kind in zip(rows.columns, rows.types, strict=True)
        ]
        return {
            "a row is": describe_table(table),
            "dagster/table_name": table,
            "dagster/partition_row_count": rows.shape[0],
            "dagster/column_schema": dg.TableSchema(columns),
            "dagster/column_lineage": _lineage(output, rows.columns),
            "sample": _sample(rows),
        }


def _sample(rows: DuckDBPyRelation) -> dg.TableMetadataValue:
    """As a table, whose cells Dagster shows as text; Markdown would run a corpus's markup."""
    order = sorted(rows.columns, key=lambda name: not name.startswith(("sentence", "score")))
    records = [
        dg.TableRecord({name: _cell(row[name]) for name in order})
        for row in rows.limit(_SAMPLE_ROWS).pl().iter_rows(named=True)
    ]
    return dg.MetadataValue.table(records, dg.TableSchema(list(map(dg.TableColumn, order))))


def _cell(value: object) -> str:
    text = f"{value:.3f}" if isinstance(value, float) else "" if value is None else str(value)
    return text[:_CELL_CHARACTERS]


def _lineage(output: Output, columns: list[str]) -> dg.TableColumnLineage:
    """A column comes from those that the catalogue names, or else from its namesakes."""
    offered = [
        (asset, name)
        for asset, one in output.inputs().items()
        for part in one.parts(_STORED_AS.get(asset) or str(main_table(asset)))[:1]
        for name in pl.scan_parquet(part, glob=False).collect_schema()
    ]
    origins = {}
    for column in columns:
        if (named := computed_from(output.asset, column)) is None:
            named = [(asset, name) for asset, name in offered if name == column]
        origins[column] = [dg.TableColumnDep(dg.AssetKey(asset), name) for asset, name in named]
    return dg.TableColumnLineage({column: deps for column, deps in origins.items() if deps})
