"""Drawn rows on disk, which any process can read a range at a time."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import polars as pl

from conrpg_assets.store.tables import add_view, connect, query

# Finding neighbours takes a pass over the corpus, so it is done for this many contexts at once.
_BLOCK = 100_000


@dataclass
class Draw:
    file: Path

    @cached_property
    def count(self) -> int:
        return int(pl.scan_parquet(self.file, glob=False).select(pl.len()).collect().item())

    def rows(self, first: int = 0, last: int | None = None) -> pl.DataFrame:
        length = None if last is None else last - first
        return pl.scan_parquet(self.file, glob=False).slice(first, length).collect()


@dataclass
class ContextDraw(Draw):
    """Its rows also have their neighbouring sentences, which would be too large to store."""

    sentences: list[Path]
    reach: int
    _block: tuple[int, int, pl.DataFrame] | None = field(default=None, init=False)

    def rows(self, first: int = 0, last: int | None = None) -> pl.DataFrame:
        last = self.count if last is None else last
        if not self._block or first < self._block[0] or last > self._block[1]:
            end = max(last, first + _BLOCK)
            with connect({}, self.file.parent) as database:
                add_view(database, "sentences", self.sentences)
                database.register("chosen", super().rows(first, end).with_row_index("place"))
                found = database.sql(query("neighbours"), params={"reach": self.reach}).pl()
            self._block = first, end, found
        return self._block[2].slice(first - self._block[0], last - first)
