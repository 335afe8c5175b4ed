"""A corpus's outputs as DuckDB tables."""

import glob
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from conrpg_assets.home import shipped
from conrpg_assets.store.catalogue import describe_column, describe_table
from conrpg_assets.store.corpus import FORMAT, Corpus, Output, atomically

# The newest file format that DuckDB 1.x clients can open too.
_STORAGE_VERSION = "v1.2.0"
_MEBIBYTES_A_THREAD, _LEAST_MEBIBYTES = 192, 3072
_INNER = ("pair_features", "own_columns", "drawn_contexts")


def query(name: str) -> str:
    return (shipped("sql") / f"{name}.sql").read_text()


def saved_queries() -> list[str]:
    return sorted(path.stem for path in shipped("sql").glob("saved/*.sql"))


def literal(text: str | Path) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def add_view(database: duckdb.DuckDBPyConnection, table: str, parts: list[Path]) -> None:
    files = [glob.escape(str(part)) for part in parts]
    source = f"read_parquet([{', '.join(map(literal, files))}], hive_partitioning = false)"
    database.execute(f"CREATE OR REPLACE VIEW {table} AS FROM {source}")


@contextmanager
def connect(
    outputs: Mapping[str, Output], scratch: Path | None = None
) -> Iterator[duckdb.DuckDBPyConnection]:
    """A database in memory with a view of each table. It locks no file, and spills to `scratch`."""
    with (
        TemporaryDirectory(prefix="spill-", dir=scratch) as spill,
        duckdb.connect(
            config={"temp_directory": spill, "autoinstall_known_extensions": False}
        ) as database,
    ):
        database.execute("SET enable_progress_bar = false")
        _limit_memory(database, _LEAST_MEBIBYTES)
        database.execute(query("macros"))
        add_views(database, outputs)
        yield database


def add_views(database: duckdb.DuckDBPyConnection, outputs: Mapping[str, Output]) -> None:
    """Of the outputs' tables, in the current schema."""
    parts: dict[str, list[Path]] = defaultdict(list)
    for output in outputs.values():
        for part in output.parts():
            parts[part.parent.name].append(part)
    if drawn := [*parts.get("decoded_contexts", ()), *parts.get("rewritten_contexts", ())]:
        parts["drawn_contexts"] = drawn
    weights, pairs = outputs.get("ranking_weights"), outputs.get("scored_pairs")
    # There is no score until weights have been fitted to these very pairs.
    is_fitted = weights and pairs and weights.inputs().get("scored_pairs") == pairs
    for table, files in parts.items():
        add_view(database, table, files)
    if "pair_features" in parts:
        own = is_fitted and "own_columns" in parts
        database.execute(
            query("scored_pairs").format(
                score=_score_expression(database) if is_fitted else "NULL",
                own="JOIN own_columns USING (context_id, pair_key, source_b)" if own else "",
            )
        )
        database.execute(query("feature_values"))


def table_names(database: duckdb.DuckDBPyConnection) -> list[str]:
    """Of the current schema, less those that other tables hold whole."""
    views = "SELECT view_name FROM duckdb_views WHERE schema_name = current_schema() ORDER BY 1"
    return [name for (name,) in database.sql(views).fetchall() if name not in _INNER]


def attach(database: duckdb.DuckDBPyConnection, path: Path) -> None:
    """A new file, as `published`."""
    Path(f"{path}.wal").unlink(missing_ok=True)
    database.execute(f"ATTACH {literal(path)} AS published (STORAGE_VERSION '{_STORAGE_VERSION}')")


def copy_table(database: duckdb.DuckDBPyConnection, table: str, rows: str) -> None:
    """Stores a query's rows in `published`, with comments."""
    database.execute(f"CREATE TABLE published.{table} AS {rows}")
    database.execute(f"COMMENT ON TABLE published.{table} IS {literal(describe_table(table))}")
    for column in database.sql(f"FROM published.{table}").columns:
        comment = literal(describe_column(table, column))
        database.execute(f'COMMENT ON COLUMN published.{table}."{column}" IS {comment}')


def keep_memory_flat(database: duckdb.DuckDBPyConnection) -> None:
    """For queries that only pass rows through, and so gain nothing from more."""
    _limit_memory(database, 2 * _MEBIBYTES_A_THREAD)


def _limit_memory(database: duckdb.DuckDBPyConnection, least: int) -> None:
    """DuckDB would fill most of the machine's memory before it spills to disk."""
    [(threads,)] = database.sql("SELECT current_setting('threads')").fetchall()
    database.execute(f"SET memory_limit = '{max(_MEBIBYTES_A_THREAD * threads, least)}MiB'")


def _score_expression(database: duckdb.DuckDBPyConnection) -> str:
    """Eq. 4."""
    rows = database.sql("SELECT feature, weight, mean, spread FROM ranking_weights").fetchall()
    return " + ".join(
        f"""'{weight}'::DOUBLE * ("{feature}" - '{mean}'::DOUBLE) / '{spread}'::DOUBLE"""
        for feature, weight, mean, spread in rows
    )


def publish(corpus: Corpus, outputs: Mapping[str, Output]) -> None:
    """Builds conrpg.duckdb beside the old one, so that an open client never blocks a run."""
    with atomically(corpus.database) as scratch, connect(outputs, corpus.folder) as database:
        keep_memory_flat(database)
        attach(database, scratch)
        tables = table_names(database)
        for table in tables:
            if table != "feature_values":
                copy_table(database, table, f"FROM memory.{table}")
        copy_table(database, "conrpg_format", f"SELECT {FORMAT} AS version")
        if "feature_values" in tables:
            database.execute(f"USE published; {query('feature_values')}; USE memory")
        database.execute("DETACH published")
