"""A shard of documents to its sentences. This is the part of ingest that workers do."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import polars as pl
from sentencex import segment

from conrpg_assets.readers.documents import Document
from conrpg_models.words import restated_shares

_SENTENCES = {
    "document_id": str,
    "position": int,
    "sentence": str,
    "words": int,
    "word_offset": int,
    "restated": float,
}


@dataclass(frozen=True)
class Entry:
    """A document, without its text."""

    names: tuple[str, str | None, str]  # its id, its own id and its origin
    reason: str | None  # for dropping it
    sketch: Any  # of a web page, to find its near copies by
    sentences: int


def split(documents: list[Document], language: str) -> tuple[list[Entry], pl.DataFrame]:
    entries, rows = [], list[tuple[object, ...]]()
    for document in documents:
        reason = sketch = None
        if document.kind != "prose":
            from conrpg_assets.stages.web_cleaning import cleaned, sketch_of

            document, reason = cleaned(document, language)
            sketch = None if reason else sketch_of(document.text)
        before = len(rows)
        rows += () if reason else _sentences(document, language)
        names = document.id, document.source_id, document.origin
        entries.append(Entry(names, reason, sketch, len(rows) - before))
    return entries, pl.DataFrame(rows, schema=_SENTENCES, orient="row")


def _sentences(document: Document, language: str) -> Iterator[tuple[object, ...]]:
    pieces = (
        piece.strip() for line in document.text.split("\n") for piece in segment(language, line)
    )
    sentences = [piece for piece in pieces if piece]
    lengths = [sentence.count(" ") + 1 for sentence in sentences]
    columns = zip(
        sentences, lengths, accumulate([0, *lengths]), restated_shares(sentences), strict=False
    )
    for position, values in enumerate(columns):
        yield document.id, position, *values
