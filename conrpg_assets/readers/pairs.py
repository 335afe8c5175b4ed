"""Paraphrase benchmarks, as their makers give them out, and any table of pairs."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from conrpg_assets.readers.files import PLAIN_TEXT, format_of, read_lines, read_text
from conrpg_assets.readers.records import (
    DELIMITED,
    JSON_LINES,
    PARQUET,
    Record,
    header_with,
    read_rows,
)
from conrpg_models.errors import ConRPGError
from conrpg_models.metrics import Case

_COLUMNS = [
    *(("source", other) for other in ("references", "reference", "target", "paraphrase")),
    *((f"{name}1", f"{name}2") for name in ("question", "sentence", "text")),
    ("sentence_a", "sentence_b"),
    ("sentence", "paraphrase"),
    ("text", "paraphrase"),
]
_LABELS = ("is_duplicate", "is_paraphrase", "label")
_YES, _NO = ("1", "1.0", "true", "yes"), ("0", "0.0", "false", "no")
# The end of a file of sources' name, and that of its references'.
_COMPANIONS = {".q1": ".q2", ".src": ".tgt", ".source": ".target", "test.txt": "ref.txt"}
_VOTES = re.compile(r"\((\d), ?6\)")
_ALIGNMENT = re.compile(r"(?:\d+-\d+ ?)*")
_LINES_BEFORE_DATA = 20


def read_cases(path: Path, columns: Sequence[str] = ()) -> Iterator[Case]:
    """The rows that are marked as paraphrases, in order. `columns` names a table's two."""
    has_references = None
    for line, source, others in _rows(path, tuple(name.strip().lower() for name in columns)):
        texts = [source, *(others if isinstance(others, list) else [others])]
        if not all(isinstance(text, str | None) for text in texts):
            raise ConRPGError(f"{path}, line {line}: a sentence is not text.")
        source, *references = (" ".join((text or "").split()) for text in texts)
        case = Case(source, tuple(filter(None, references)))
        has_references = bool(case.references) if has_references is None else has_references
        if not source or has_references != bool(case.references):
            problem = "some rows have a reference and some have none" if source else "no source"
            raise ConRPGError(f"{path}, line {line}: {problem}.")
        yield case
    if has_references is None:
        raise ConRPGError(f"{path} has no rows, or none that is marked as a paraphrase.")


def read_pairs(path: Path, columns: Sequence[str] = ()) -> Iterator[Case]:
    """As `read_cases`, where references are needed."""
    for case in read_cases(path, columns):
        if not case.references:
            raise ConRPGError(f"{path} has sentences but no paraphrases of them.")
        yield case


def _rows(path: Path, columns: tuple[str, ...]) -> Iterator[tuple[int, Any, Any]]:
    choices = [columns, *_COLUMNS] if columns else [*_COLUMNS, ("source",)]
    start = list(islice(filter(str.strip, _text_lines(path)), _LINES_BEFORE_DATA))
    is_table = format_of(path) in DELIMITED
    if format_of(path) == ".json" and not _is_row(start[0] if start else "{}"):
        return _captions(path)
    if format_of(path) in JSON_LINES + PARQUET:
        return _named(path, read_rows(path, ()), choices)
    for pair in choices:
        if any(header_with(pair, line) for line in start if pair[1:] or is_table):
            return _named(path, read_rows(path, pair), [pair])
    if any("\t" in line.strip() for line in start):
        return _tab_separated(path)
    for end, other_end in _COMPANIONS.items():
        other = path.with_name(path.name.removesuffix(end) + other_end)
        if path.name.endswith(end) and (other.exists() or end[0] == "."):
            return _parallel(path, other)
    if format_of(path) in PLAIN_TEXT or not start:
        return ((n, text, None) for n, text in enumerate(read_lines(path), 1) if text.strip())
    raise _unknown_columns(path, start[0])


def _text_lines(path: Path) -> Iterator[str]:
    return iter(()) if format_of(path) in PARQUET else read_lines(path)


def _unknown_columns(path: Path, found: str) -> ConRPGError:
    return ConRPGError(
        f"Cannot tell which columns of {path} hold the pairs. It starts with: {found[:120]}\n"
        "Name its two with --columns FIRST,SECOND, or give it the header source,reference."
    )


def _named(
    path: Path, records: Iterator[Record], choices: Sequence[tuple[str, ...]]
) -> Iterator[tuple[int, Any, Any]]:
    for line, row in records:
        pair = next((pair for pair in choices if row.keys() >= {*pair}), None)
        if pair is None:
            raise _unknown_columns(path, ", ".join(row))
        if _is_paraphrase(row, f"{path}, line {line}"):
            yield line, row[pair[0]], row[pair[1]] if pair[1:] else None


def _is_paraphrase(row: Mapping[str, Any], place: str) -> bool:
    for name in filter(row.__contains__, _LABELS):
        if (label := str(row[name]).strip().lower()) not in _YES + _NO:
            raise ConRPGError(f"{place}: {name} is {row[name]!r}; it must be 1 or 0.")
        return label in _YES
    return True


def _is_row(line: str) -> bool:
    try:
        return "annotations" not in json.loads(line)
    except ValueError, TypeError, RecursionError:
        return False


def _captions(path: Path) -> Iterator[tuple[int, Any, Any]]:
    """MSCOCO: an image's first caption is the source, and the others are its references."""
    images = defaultdict(list)
    try:
        for annotation in json.loads(read_text(path))["annotations"]:
            images[annotation["image_id"]].append(annotation["caption"])
    except ValueError, KeyError, TypeError, RecursionError:
        raise ConRPGError(f"{path} is neither JSON Lines nor an MSCOCO captions file.") from None
    return ((1, first, others) for first, *others in images.values() if others)


def _parallel(sources: Path, references: Path) -> Iterator[tuple[int, Any, Any]]:
    for line, pair in enumerate(zip_longest(read_lines(sources), read_lines(references)), start=1):
        if any(text and text.strip() for text in pair):
            if None in pair:
                raise ConRPGError(f"{sources} and {references} differ in their number of lines.")
            yield line, *pair


def _tab_separated(path: Path) -> Iterator[tuple[int, Any, Any]]:
    """The formats with no header, and no quoting: a tweet may open a quote and never close it."""
    lines = ((n, text) for n, text in enumerate(read_lines(path), start=1) if text.strip())
    first = next(lines)
    # A header with other names, which must not be scored as a pair.
    if (
        all(len(cell.split()) < 3 for cell in first[1].split("\t"))
        and first[1].strip()[-1] not in ".?"
    ):
        raise _unknown_columns(path, first[1])
    for line, text in chain([first], lines):
        match [cell.strip() for cell in text.strip().split("\t")]:
            case [label, a, b, *_] if label in ("0", "1"):  # Quora, as split by Wang et al.
                if label == "1":
                    yield line, a, b
            case [a, b, votes, *_] if found := _VOTES.fullmatch(votes):  # Twitter URL corpus
                if int(found[1]) >= 4:
                    yield line, a, b
            case cells if all(cell[:2] in ("q:", "a:") for cell in cells):  # WikiAnswers clusters
                if len(questions := [cell[2:] for cell in cells if cell[0] == "q"]) > 1:
                    yield line, questions[0], questions[1:]
            case [a, b, *rest] if all(map(_ALIGNMENT.fullmatch, rest)):  # Paralex, or plain pairs
                yield line, a, b
            case _:
                raise _unknown_columns(path, f"(line {line}) {text}")
