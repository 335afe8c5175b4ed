"""The records of a corpus file, in any format that has fields, and which field holds the text."""

import csv
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from statistics import fmean
from typing import Any
from zipfile import ZipFile

from conrpg_assets.readers.corpus_files import WORKBOOK
from conrpg_assets.readers.files import (
    format_of,
    read_lines,
    read_pieces,
    reading,
    require_sane_size,
)
from conrpg_assets.readers.records import DELIMITED, PARQUET, parquet_rows
from conrpg_models.errors import ConRPGError

# Where it is in its file, and its fields or what is wrong with it.
Record = tuple[str, dict[str, Any] | str]

_USUAL_NAMES = {"content", "body", "document", "article", "raw_content", "full_text", "passage"}
_SAMPLE = 100
_FEWEST_WORDS = 8


class NoTextColumnError(ConRPGError):
    pass


def tables_in(path: Path, field: str) -> Iterator[Iterator[Record]]:
    """One table, or one for each sheet."""
    if format_of(path) in PARQUET:
        yield ((str(number), row) for number, row in parquet_rows(path))
    elif format_of(path) in DELIMITED:
        yield _under_header(_delimited(path, field), field)
    elif format_of(path) in WORKBOOK:
        yield from (_under_header(rows, field) for rows in _sheets(path))
    else:
        yield _json(path)


def with_text_column(
    records: Iterator[Record], field: str, name: str
) -> tuple[str, Iterator[Record]]:
    """The text's field, and the records with their names in lower case."""
    records = (
        (at, row if isinstance(row, str) else {k.strip().lower(): v for k, v in row.items()})
        for at, row in records
    )
    sample = list(islice(records, _SAMPLE))
    rows = [row for _, row in sample if isinstance(row, dict)]
    columns = list(dict.fromkeys(column for row in rows for column in row))
    if rows and field not in columns:
        usual = [column for column in columns if column in _USUAL_NAMES]
        wordy = [
            c for c in usual or columns if fmean(_words(r.get(c)) for r in rows) >= _FEWEST_WORDS
        ]
        obvious = usual if len(usual) == 1 else wordy
        if field != "text" or len(obvious) != 1:
            raise NoTextColumnError(
                f"{name} has no field {field!r}. It has: {', '.join(columns)}. "
                "Name yours with ingest.text_field."
            )
        [field] = obvious
    return field, chain(sample, records)


def _words(value: object) -> int:
    return len(value.split()) if isinstance(value, str) else 0


def _json(path: Path) -> Iterator[Record]:
    """JSON Lines, or one JSON list, which may be the field of an object."""
    if (prefix := _list_prefix(path)) is not None:
        import ijson

        with reading(path):
            items = ijson.items(_as_utf8(path), prefix, use_float=True)
            yield from ((f"item {n}", _record(item)) for n, item in enumerate(items, start=1))
        return
    for number, line in enumerate(read_lines(path), start=1):
        if line.strip():
            try:
                yield str(number), _record(json.loads(line))
            except ValueError, RecursionError:
                yield str(number), "it is not a JSON object"


def _record(item: object) -> dict[str, Any] | str:
    if isinstance(item, str):
        return {"text": item}
    return item if isinstance(item, dict) else "it is not a JSON object"


def _as_utf8(path: Path) -> Any:
    import ijson

    return ijson.from_iter(piece.encode() for piece in read_pieces(path))


def _list_prefix(path: Path) -> str | None:
    """Where ijson finds the records; None for JSON Lines."""
    import ijson

    first, *more = [*islice(filter(str.strip, read_pieces(path)), 2), ""]
    if first.lstrip().startswith("[") and not (more[1:] and first.rstrip().endswith("]")):
        return "item"
    if format_of(path) != ".json" or (more[1:] and first.rstrip().endswith("}")):
        return None
    try:
        for prefix, event, value in ijson.parse(_as_utf8(path)):
            if event == "map_key" and not prefix and value.lower() in {"text", *_USUAL_NAMES}:
                break
            is_record = event == "start_map" or _words(value) >= _FEWEST_WORDS
            if is_record and prefix.count(".") == 1 and prefix.endswith(".item"):
                return str(prefix)
    except ijson.JSONError:
        return None
    return ""


def _delimited(path: Path, field: str) -> Iterator[tuple[str, Sequence[Any]]]:
    sample = list(islice(filter(str.strip, read_lines(path)), _SAMPLE))

    def fit(separator: str) -> tuple[bool, float]:
        """Whether a header shows, and how alike the rows are in width."""
        rows = list(_cells(sample, separator))
        widths = Counter(len(row) for row in rows if row[1:])
        headers = [row for row in rows[:10] if _names_text(row, field)]
        if headers and not any(header[1:] for header in headers):
            return True, 0
        return bool(headers), max(widths.values(), default=0)

    with reading(path):
        separator = max("\t,;|" if format_of(path) == ".tsv" else ",;\t|", key=fit)
        reader, line = _cells(read_lines(path), separator, strict=format_of(path) != ".tsv"), 1
        while True:
            try:
                yield str(line), next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                # After a quote that is never closed, rows would be joined without a sign.
                raise ConRPGError(f"{path}, line {line}: {error}. Check its quotes.") from None
            line = reader.line_num + 1


def _cells(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    whole = (f"{line}\n" for line in lines)
    return csv.reader(whole, delimiter=separator, skipinitialspace=True, strict=strict)


def _sheets(path: Path) -> Iterator[Iterator[tuple[str, Sequence[Any]]]]:
    from openpyxl import load_workbook

    with reading(path), path.open("rb") as stream:
        require_sane_size(path, sum(member.file_size for member in ZipFile(stream).infolist()))
        for sheet in load_workbook(stream, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some programs store wrong ones
            yield ((f"{sheet.title}:{n}", row) for n, row in enumerate(sheet.values, start=1))


def _names_text(cells: Sequence[Any], field: str) -> bool:
    return any(str(cell).strip().lower() in {field, *_USUAL_NAMES} for cell in cells)


def _under_header(rows: Iterator[tuple[str, Sequence[Any]]], field: str) -> Iterator[Record]:
    """The header names a text column, or else is the first row that is as wide as most."""

    def width(cells: Sequence[Any]) -> int:
        return max((at + 1 for at, cell in enumerate(cells) if str(cell or "").strip()), default=0)

    rows = (row for row in rows if width(row[1]))
    if not (sample := list(islice(rows, _SAMPLE))):
        return
    [(usual, _)] = Counter(width(cells) for _, cells in sample).most_common(1)
    places = range(min(len(sample), 10))
    start = max(
        places, key=lambda at: (_names_text(sample[at][1], field), width(sample[at][1]) >= usual)
    )
    header = [str(cell or "") for cell in sample[start][1]]
    if max(map(_words, header)) >= _FEWEST_WORDS:
        # That is text, so there is no header.
        header, start = [f"column {at + 1}" for at in range(len(header))], start - 1
    for at, cells in chain(sample[start + 1 :], rows):
        if width(cells) > len(header):
            yield at, "it has more cells than the header; quote cells that hold the separator"
        else:
            texts = (None if cell is None else str(cell) for cell in cells[: len(header)])
            yield at, dict(zip_longest(header, texts))
