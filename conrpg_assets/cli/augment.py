"""`conrpg paraphrase --column`: each row of a table, then a copy for each of its paraphrases."""

import csv
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

from conrpg_assets.cli.terminal import FORMULA_STARTS
from conrpg_assets.readers.files import format_of
from conrpg_assets.readers.records import (
    DELIMITED,
    JSON_LINES,
    read_objects,
    read_table,
    text_field,
)
from conrpg_models.errors import ConRPGError

if TYPE_CHECKING:
    from conrpg_models.choosing import Result

_ADDED = [f"paraphrase_{name}" for name in ("rank", "meaning", "diversity", "confidence", "note")]
Answer = Callable[[Iterable[str]], Iterator["Result"]]


def print_augmented(answer: Answer, file: Path, column: str, as_json: bool) -> None:
    column = column.strip().lower()
    if format_of(file) in JSON_LINES:
        _print_objects(answer, file, column, read_objects(file))
        return
    if format_of(file) not in DELIMITED:
        formats = ", ".join(DELIMITED + JSON_LINES)
        raise ConRPGError(f"--column takes a table ({formats}), not {file.name}.")
    table = read_table(file, [column])
    header, names = table.header, [name.strip().lower() for name in table.header]
    _refuse_added_names(file, header)
    if names.count(column) > 1 or (as_json and len(set(header)) < len(header)):
        raise ConRPGError(f"{file} has two columns with one name. Rename one.")
    rows = ((line, cells + [""] * (len(header) - len(cells))) for line, cells in table.rows)
    if as_json:
        objects = ((line, dict(zip(header, cells, strict=True))) for line, cells in rows)
        _print_objects(answer, file, column, objects)
        return
    versions = _versions(answer, ((cells, names.index(column)) for _, cells in rows))
    writer = csv.writer(sys.stdout, delimiter=table.separator, lineterminator="\n")
    writer.writerow([*header, *_ADDED])
    for cells, at, text, added in versions:
        # The user's own cells stay as they are, but rewording must not make a formula.
        quote = "'" * (text.startswith(FORMULA_STARTS) and text[0] != cells[at][0])
        writer.writerow([*cells[:at], quote + text, *cells[at + 1 :], *added])


def _print_objects(
    answer: Answer, file: Path, column: str, objects: Iterator[tuple[int, dict[str, Any]]]
) -> None:
    rows = ((row, text_field(row, column, f"{file}, line {line}")) for line, row in objects)
    for row, name, text, added in _versions(answer, rows):
        _refuse_added_names(file, row)
        print(json.dumps({**row, name: text, **dict(zip(_ADDED, added, strict=True))}))


def _versions(answer: Answer, rows: Iterator[tuple[Any, Any]]) -> Iterator[tuple[Any, ...]]:
    """For (row, its text's key): those two, the text to write and the added columns' values."""
    ahead, behind = tee(rows)
    results = answer(row[key] or "" for row, key in ahead)
    return (
        (row, key, *version)
        for (row, key), result in zip(behind, results, strict=True)
        for version in [
            (row[key], [0, None, None, None, result.note]),
            *(
                (one.text, [rank, one.meaning, one.diversity, one.confidence, ""])
                for rank, one in enumerate(result.paraphrases, start=1)
            ),
        ]
    )


def _refuse_added_names(file: Path, names: Iterable[str]) -> None:
    if taken := sorted(set(names) & set(_ADDED)):
        raise ConRPGError(f"{file} already has the column {taken[0]}. Rename or remove it.")
