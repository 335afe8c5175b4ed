"""Rows with named columns, from JSON Lines, Parquet or a delimited table."""

import csv
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from conrpg_assets.readers.files import MAX_LINE_CHARACTERS, format_of, read_lines
from conrpg_models.errors import ConRPGError

JSON_LINES = (".jsonl", ".ndjson", ".json")
DELIMITED = (".csv", ".tsv")
PARQUET = (".parquet",)
_PARQUET_ROWS = 256
# The default is shorter than a long article.
csv.field_size_limit(MAX_LINE_CHARACTERS)

# A line number, and the row's values by column name.
Record = tuple[int, dict[str, Any]]


@dataclass(frozen=True)
class Table:
    header: list[str]
    separator: str
    rows: Iterator[tuple[int, list[str]]]


def read_records(path: Path, columns: Sequence[str]) -> Iterator[Record]:
    """Names are in lower case. Every row has `columns`, each as text or None."""
    for line, row in read_rows(path, columns):
        for column in columns:
            text_field(row, column, f"{path}, line {line}")
        yield line, row


def read_rows(path: Path, columns: Sequence[str]) -> Iterator[Record]:
    """Names are in lower case. `columns` serve only to find a delimited table's header."""
    if format_of(path) in JSON_LINES:
        rows = read_objects(path)
    elif format_of(path) in PARQUET:
        rows = parquet_rows(path)
    else:
        table = read_table(path, columns)
        rows = ((line, dict(zip_longest(table.header, cells))) for line, cells in table.rows)
    for line, row in rows:
        yield line, {name.strip().lower(): value for name, value in row.items()}


def text_field(row: dict[str, Any], column: str, place: str) -> str:
    """The row's own name for `column`, which is given in lower case."""
    names = {name.strip().lower(): name for name in row}
    if column not in names:
        problem = f"{place}, has no field {column!r}"
        raise ConRPGError(f"{problem}. It has: {', '.join(names)}.")
    if not isinstance(row[names[column]], str | None):
        raise ConRPGError(f"{place}: the field {column!r} is not text.")
    return names[column]


def read_objects(path: Path) -> Iterator[Record]:
    """JSON Lines, with the fields' names as they were typed."""
    for line, text in enumerate(read_lines(path), start=1):
        if not text.strip():
            continue
        try:
            row = json.loads(text)
        except ValueError, RecursionError:
            row = None
        if not isinstance(row, dict):
            raise ConRPGError(
                f"{path}, line {line}, is not a JSON object. JSON Lines has one object a line."
            )
        yield line, row


def parquet_rows(path: Path) -> Iterator[Record]:
    from pyarrow import ArrowException, parquet

    try:
        batches = parquet.ParquetFile(path).iter_batches(_PARQUET_ROWS)
        yield from enumerate((row for batch in batches for row in batch.to_pylist()), start=1)
    except (OSError, ArrowException) as error:
        raise ConRPGError(f"Cannot read {path}: {error}") from None


def header_with(columns: Sequence[str], line: str, separators: str = ",;\t|") -> str | None:
    """The separator by which `line` names these columns, if it does."""
    for separator in separators:
        if set(columns) <= {cell.strip(' "').lower() for cell in line.split(separator)}:
            return separator
    return None


def read_table(path: Path, columns: Sequence[str]) -> Table:
    """The header is the first line that names the columns, which also shows the separator."""
    lines = read_lines(path)
    for header_line, text in enumerate(lines, start=1):
        separators = "\t,;|" if format_of(path) == ".tsv" else ",;\t|"
        if separator := header_with(columns, text, separators):
            rest = (f"{line}\n" for line in chain([text], lines))
            reader = csv.reader(rest, delimiter=separator, skipinitialspace=True)
            header = next(reader)
            return Table(header, separator, _rows(path, reader, len(header), header_line - 1))
    raise ConRPGError(f"{path} has no header with the columns {', '.join(columns)}.")


def _rows(path: Path, reader: Any, width: int, skipped: int) -> Iterator[tuple[int, list[str]]]:
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[width:]):
                raise csv.Error("more cells than the header; quote cells that hold the separator")
            if any(cell.strip() for cell in cells):
                yield skipped + reader.line_num, cells[:width]
    except csv.Error as error:
        raise ConRPGError(f"{path}, line {skipped + reader.line_num}: {error}.") from None
