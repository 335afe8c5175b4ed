"""Rows with named columns, from JSON Lines or a delimited table."""

import csv
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from conrpg_assets.readers.files import format_of, read_lines
from conrpg_models.errors import ConRPGError

JSON_LINES = (".jsonl", ".ndjson", ".json")

# A line number, and the row's values by lower-cased column name.
Record = tuple[int, dict[str, Any]]


def read_records(path: Path, columns: Sequence[str], advice: str = "") -> Iterator[Record]:
    """Every row has `columns`, given in lower case, each as text or None."""
    rows = _json_lines(path) if format_of(path) in JSON_LINES else _delimited(path, columns)
    for line, row in rows:
        for column in columns:
            if column not in row:
                problem = f"{path}, line {line}, has no field {column!r}"
                raise ConRPGError(f"{problem}. It has: {', '.join(row)}. {advice}".rstrip())
            if not isinstance(row[column], str | None):
                raise ConRPGError(f"{path}, line {line}: the field {column!r} is not text.")
        yield line, row


def _json_lines(path: Path) -> Iterator[Record]:
    for line, text in enumerate(read_lines(path), start=1):
        if not text.strip():
            continue
        try:
            row = json.loads(text)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise ConRPGError(
                f"{path}, line {line}, is not a JSON object. JSON Lines has one object a line."
            )
        yield line, {name.strip().lower(): value for name, value in row.items()}


def _delimited(path: Path, columns: Sequence[str]) -> Iterator[Record]:
    """The header is the first line that names the columns, which also shows the separator."""
    lines = read_lines(path)
    for header_line, text in enumerate(lines, start=1):
        for separator in ",;\t|":
            names = [cell.strip(' "').lower() for cell in text.split(separator)]
            if set(columns) <= set(names):
                reader = csv.reader(
                    (f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True
                )
                yield from _rows(path, reader, names, header_line)
                return
    raise ConRPGError(f"{path} has no header with the columns {', '.join(columns)}.")


def _rows(path: Path, reader: Any, names: list[str], header_line: int) -> Iterator[Record]:
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(names) :]):
                raise csv.Error("more cells than the header; quote cells that hold the separator")
            if any(cell.strip() for cell in cells):
                yield header_line + reader.line_num, dict(zip(names, cells, strict=False))
    except csv.Error as error:
        raise ConRPGError(f"{path}, line {header_line + reader.line_num}: {error}.") from None
