"""A corpus's outputs as DuckDB tables."""

import glob
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from conrpg_assets.home import shipped
from conrpg_assets.store.corpus import FORMAT, Corpus, Output, atomically

# The newest file format that DuckDB 1.x clients can open too.
_STORAGE_VERSION = "v1.2.0"
_MEBIBYTES_A_THREAD = 192


def query(name: str) -> str:
    return (shipped("sql") / f"{name}.sql").read_text()


def saved_queries() -> list[str]:
    return sorted(path.stem for path in shipped("sql").glob("saved/*.sql"))


def _literal(text: str | Path) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def add_view(database: duckdb.DuckDBPyConnection, table: str, parts: list[Path]) -> None:
    files = [glob.escape(str(part)) for part in parts]
    database.read_parquet(files, hive_partitioning=False).create_view(table)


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
        database.execute(query("macros"))
        parts: dict[str, list[Path]] = defaultdict(list)
        for output in outputs.values():
            for part in output.parts():
                parts[part.parent.name].append(part)
        if drawn := [*parts.get("decoded_contexts", ()), *parts.get("rewritten_contexts", ())]:
            parts["drawn_contexts"] = drawn
        for table, files in parts.items():
            add_view(database, table, files)
        if "pair_features" in parts:
            score = _score_expression(database, outputs)
            database.execute(query("scored_pairs").replace("{score}", score))
        yield database


def keep_memory_flat(database: duckdb.DuckDBPyConnection) -> None:
    """DuckDB would fill most of the machine's memory before it spills to disk."""
    [(threads,)] = database.sql("SELECT current_setting('threads')").fetchall()
    database.execute(f"SET memory_limit = '{_MEBIBYTES_A_THREAD * max(threads, 2)}MiB'")


def _score_expression(database: duckdb.DuckDBPyConnection, outputs: Mapping[str, Output]) -> str:
    """Eq. 4. There is no score until weights have been fitted to these very pairs."""
    weights = outputs.get("ranking_weights")
    if not weights or weights.manifest["inputs"]["scored_pairs"] != outputs["scored_pairs"].key:
        return "NULL"
    rows = database.sql("SELECT feature, weight, mean, spread FROM ranking_weights").fetchall()
    return " + ".join(
        f"'{weight}'::DOUBLE * ({feature} - '{mean}'::DOUBLE) / '{spread}'::DOUBLE"
        for feature, weight, mean, spread in rows
    )


def publish(corpus: Corpus, outputs: Mapping[str, Output]) -> None:
    """Builds conrpg.duckdb beside the old one, so that an open client never blocks a run."""
    with atomically(corpus.database) as scratch, connect(outputs, corpus.folder) as database:
        Path(f"{scratch}.wal").unlink(missing_ok=True)
        keep_memory_flat(database)
        tables = [row[0] for row in database.sql("SHOW TABLES").fetchall()]
        database.execute(
            f"ATTACH {_literal(scratch)} AS published (STORAGE_VERSION '{_STORAGE_VERSION}')"
        )
        for table in tables:
            if table not in ("pair_features", "drawn_contexts"):  # other tables hold these whole
                database.execute(f"CREATE TABLE published.{table} AS FROM memory.{table}")
        database.execute(f"CREATE TABLE published.conrpg_format AS SELECT {FORMAT} AS version")
        database.execute("DETACH published")
