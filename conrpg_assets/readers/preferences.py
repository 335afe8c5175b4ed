"""The user's preference triples (section 3.3.4)."""

from pathlib import Path

from conrpg_assets.readers.records import read_records
from conrpg_models.errors import ConRPGError

COLUMNS = ("sentence", "better", "worse")


def read_labels(path: Path) -> list[tuple[str, ...]]:
    """What `conrpg label` has saved so far."""
    return _decided(path) if path.exists() else []


def _decided(path: Path) -> list[tuple[str, ...]]:
    triples = []
    for line, row in read_records(path, COLUMNS):
        if row.get("tie") is True:
            continue
        triple = tuple(" ".join((row[column] or "").split()) for column in COLUMNS)
        if not all(triple):
            raise ConRPGError(f"{path}, line {line}: {COLUMNS[triple.index('')]} is empty.")
        triples.append(triple)
    return triples


def read_preferences(path: Path) -> list[tuple[str, ...]]:
    if not (triples := _decided(path)):
        raise ConRPGError(f"{path} has no triples. Each row needs: {', '.join(COLUMNS)}.")
    return triples
