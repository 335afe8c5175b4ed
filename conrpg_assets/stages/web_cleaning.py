"""Takes boilerplate, other languages and near copies out of web text."""

import re
from dataclasses import replace
from functools import cache

from datasketch import LeanMinHash, MinHash, MinHashLSH

from conrpg_assets.readers.documents import Document
from conrpg_assets.readers.layout import paragraphs
from conrpg_assets.readers.markup import page_prose, sentence_lines
from conrpg_assets.stages.language import language_of

# Pages that share about this much of their runs of so many characters are near copies.
_SHARED, _RUN = 0.7, 20
_COMPARED = 100_000  # characters
_GAP = re.compile(r"\W+")
_blank_sketch = cache(MinHash)


def cleaned(page: Document, language: str) -> tuple[Document, str | None]:
    """Its prose, and why it is dropped, if it is."""
    prose = page_prose(page.text) if page.kind == "html" else sentence_lines(page.text)
    text = paragraphs(prose.replace("\n", "\n\n").splitlines())
    document = replace(page, text=text, kind="prose")
    if not text:
        return document, "boilerplate"
    if language_of(text) != language.lower().replace("_", "-").partition("-")[0]:
        return document, "other_language"
    return document, None


def sketch_of(text: str) -> LeanMinHash:
    sketch = _blank_sketch().copy()
    # A run starts at each word, or in a script with no spaces, after each comma or full stop.
    starts = [0, *(match.end() for match in _GAP.finditer(text[:_COMPARED]))]
    sketch.update_batch([text[at : at + _RUN].encode() for at in starts])
    return LeanMinHash(sketch)


class SeenPages:
    def __init__(self) -> None:
        self._index = MinHashLSH(threshold=_SHARED)

    def admit(self, name: str, sketch: LeanMinHash) -> bool:
        """Remembers the page, unless it is a near copy of one before it."""
        if is_new := not self._index.query(sketch):
            self._index.insert(name, sketch)
        return is_new
