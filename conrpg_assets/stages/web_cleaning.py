"""Takes boilerplate, other languages and near copies out of web text."""

import re
from dataclasses import replace

from datasketch import MinHash, MinHashLSH

from conrpg_assets.readers.documents import Document
from conrpg_assets.readers.layout import paragraphs
from conrpg_assets.readers.markup import page_prose, sentence_lines
from conrpg_assets.stages.language import language_of

# Pages that share about this much of their runs of so many characters are near copies.
_SHARED, _RUN = 0.7, 20
_COMPARED = 100_000  # characters
_GAP = re.compile(r"\W+")


class WebCleaner:
    def __init__(self, language: str) -> None:
        self._language = language.lower().replace("_", "-").partition("-")[0]
        self._seen, self._blank = MinHashLSH(threshold=_SHARED), MinHash()

    def __call__(self, page: Document) -> tuple[Document, str | None]:
        """Its prose, and why it is dropped, if it is."""
        prose = page_prose(page.text) if page.kind == "html" else sentence_lines(page.text)
        text = paragraphs(prose.replace("\n", "\n\n").splitlines())
        document = replace(page, text=text, kind="prose")
        if not text:
            return document, "boilerplate"
        if language_of(text) != self._language:
            return document, "other_language"
        sketch = self._blank.copy()
        # A run starts at each word, or in a script with no spaces, after each comma or full stop.
        starts = [0, *(match.end() for match in _GAP.finditer(text[:_COMPARED]))]
        sketch.update_batch([text[at : at + _RUN].encode() for at in starts])
        if self._seen.query(sketch):
            return document, "near_duplicate"
        self._seen.insert(document.id, sketch)
        return document, None
