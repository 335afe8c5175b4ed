"""What a stage's `build` function is given."""

import io
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import polars as pl
from duckdb import DuckDBPyConnection
from tqdm import tqdm

from conrpg_assets.settings.request import Request
from conrpg_assets.settings.schema import Settings
from conrpg_assets.stages.draws import Draw
from conrpg_assets.stages.engine import Host, Start, work_through
from conrpg_assets.store.corpus import Output, atomically
from conrpg_assets.store.tables import query

if TYPE_CHECKING:
    from conrpg_models.network.runtime import Runtime

_LOG_EVERY_SECONDS = 30


@dataclass
class Job:
    asset: str
    request: Request
    settings: Settings
    chosen_settings: dict[str, Any]  # those that the output is keyed by
    inputs: Mapping[str, Output]  # every ancestor
    output: Output
    database: DuckDBPyConnection  # with a view of each of the inputs' tables
    scratch: Path  # emptied when the stage ends
    log: Callable[[str], None]
    # Filled by the stage, and kept in the output's manifest.
    metrics: dict[str, float] = field(default_factory=dict)
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)

    @cached_property
    def host(self) -> Host:
        return Host(self.settings.compute)

    @property
    def runtime(self) -> Runtime:
        return self.host.runtime

    def frame(self, name: str, **parameters: Any) -> pl.DataFrame:
        """The result of one of the files in sql/."""
        return self.database.sql(query(name), params=parameters).pl()

    def count(self, table: str) -> int:
        return int(self.database.table(table).shape[0])

    def draw(self, name: str, **parameters: Any) -> Draw:
        """The same as `frame`, kept on disk."""
        file = self.scratch / f"{uuid4()}.parquet"
        self._copy(query(name), parameters, file)
        return Draw(file)

    def write(self, table: str, frame: pl.DataFrame, index: int = 0) -> None:
        with atomically(self.output.part(table, index)) as scratch:
            frame.write_parquet(scratch)

    def copy_rows(self, part: Path, contexts: pl.DataFrame, table: str, index: int) -> None:
        """Those of another output's part that belong to these contexts."""
        rows = pl.read_parquet(part, glob=False)
        self.write(table, rows.join(contexts, "context_id", "semi", maintain_order="left"), index)

    def start_over(self) -> None:
        for table in {part.parent for part in self.output.parts()}:
            shutil.rmtree(table)
        for record in self.output.folder.glob("*.json"):
            record.unlink()

    def write_query(self, table: str, sql: str, **parameters: Any) -> None:
        """Streams a query's result to a table, however large."""
        with atomically(self.output.part(table)) as scratch:
            self._copy(sql, parameters, scratch)

    def _copy(self, sql: str, parameters: dict[str, Any], file: Path) -> None:
        self.database.execute(
            f"COPY ({sql}\n) TO $destination (FORMAT parquet, COMPRESSION zstd)",
            {**parameters, "destination": str(file)},
        )

    def read(self, table: str) -> pl.LazyFrame:
        """A table of this stage's own output."""
        return pl.scan_parquet(self.output.parts(table), glob=False)

    def write_funnel(self, counts: Mapping[str, Mapping[str, int]], index: int = 0) -> None:
        """For each unit (documents, pairs), how many were kept or dropped for each reason."""
        rows = [
            (self.asset, unit, outcome, count)
            for unit, outcomes in counts.items()
            for outcome, count in sorted(outcomes.items(), key=lambda o: (o[0] == "kept", -o[1], o))
        ]
        self.metrics |= {f"{unit}.{outcome}": count for _, unit, outcome, count in rows}
        columns = ["asset", "unit", "outcome", "count"]
        self.write("funnel_counts", pl.DataFrame(rows, schema=columns, orient="row"), index)

    def write_pair_funnel(self, dropped: Mapping[str, int], kept: pl.LazyFrame) -> None:
        sources = counts_by(kept, "source_b")
        self.write_funnel({"pairs": {**dropped, "kept": sum(sources.values())}, "sources": sources})

    def missing_shards(self, table: str, count: int) -> Iterator[int]:
        """The shards that have no part in `table`, which the caller must write last."""
        missing = self._missing(table, count)
        with self.progress("shards", count, count - len(missing)) as advance:
            for index in missing:
                yield index
                advance(1)

    def fill_shards(
        self, tables: Sequence[str], count: int, load: Callable[[int], Any], start: Start
    ) -> dict[str, float]:
        """The same on the engine, whose workers return a frame for each of the tables.

        Returns each table's rows a second.
        """
        missing, began = self._missing(tables[-1], count), time.monotonic()
        shards, rows = ((index, load(index)) for index in missing), dict.fromkeys(tables, 0)
        with self.progress("shards", count, count - len(missing)) as advance:
            with closing(work_through(shards, start, self.host, self.log)) as results:
                for index, frames in results:
                    for table, frame in zip(tables, frames, strict=True):
                        self.write(table, frame, index)
                        rows[table] += len(frame)
                    advance(1)
            return {table: n / (time.monotonic() - began) for table, n in rows.items()}

    def _missing(self, table: str, count: int) -> list[int]:
        return [index for index in range(count) if not self.output.part(table, index).exists()]

    @contextmanager
    def progress(
        self, unit: str, total: int | None, done: int = 0
    ) -> Iterator[Callable[[int], None]]:
        """A bar on a terminal; otherwise, and in the run's log, a line now and then."""
        logged_at, on_terminal = time.monotonic(), sys.stderr.isatty()
        with tqdm(
            desc=self.asset,
            unit=f" {unit}",
            total=total,
            initial=done,
            # A file or pipe gets no bar, but the same counts and estimates.
            file=sys.stderr if on_terminal else io.StringIO(),
            smoothing=0,
            leave=False,
        ) as bar:

            def advance(count: int) -> None:
                nonlocal logged_at
                bar.update(count)
                if time.monotonic() - logged_at >= _LOG_EVERY_SECONDS:
                    self.log(str(bar))
                    if not on_terminal:
                        print(bar, file=sys.stderr)
                    logged_at = time.monotonic()

            yield advance


def counts_by(frame: pl.LazyFrame, column: str) -> dict[str, int]:
    return dict(frame.group_by(column).len().collect(engine="streaming").iter_rows())


def row_count(frame: pl.LazyFrame) -> int:
    return int(frame.select(pl.len()).collect().item())
