"""The prose in Markdown, web pages and web archives."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import IO

from markdown_it import MarkdownIt
from xopen import xopen

from conrpg_assets.readers.files import MAX_LINE_CHARACTERS, reading, require_sane_size
from conrpg_assets.readers.layout import ENDS_SENTENCE
from conrpg_models.errors import ConRPGError

_FRONT_MATTER = re.compile(r"\A---\n.*?\n(---|\.\.\.)\n", re.DOTALL)
_FEWEST_CHARACTERS = 25


def markdown_prose(text: str) -> str:
    """Paragraphs, also in lists and quotations; no headings, code, tables or pictures."""
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(_FRONT_MATTER.sub("", text))
    return "\n".join(
        "".join(
            " " if part.type.endswith("break") else part.content
            for part in inline.children or ()
            if part.type not in ("image", "html_inline")
        )
        for opening, inline in pairwise(tokens)
        if opening.type == "paragraph_open"
    )


def page_prose(html: str | bytes) -> str:
    from trafilatura import extract

    return sentence_lines(extract(html, include_comments=False, include_tables=False) or "")


def sentence_lines(text: str) -> str:
    """Menus and buttons are short, or do not end as sentences do (Raffel et al., 2020)."""
    lines = (line.strip().removeprefix("- ") for line in text.splitlines())
    return "\n".join(
        line
        for line in lines
        if len(line) >= _FEWEST_CHARACTERS and ENDS_SENTENCE.search(line[-9:])
    )


def archived_pages(path: Path) -> Iterator[tuple[int, str | None, str | bytes | None]]:
    """Each capture's number, address and content: WET's text, a page's bytes, or else None."""
    from warcio.archiveiterator import ArchiveIterator

    size = 0
    with reading(path), xopen(path, "rb", threads=0) as stream:
        # warcio takes a compressed stream that stops short for one that has ended.
        for number, record in enumerate(ArchiveIterator(_Loud(stream)), start=1):
            if record.length is None or record.length > MAX_LINE_CHARACTERS:
                raise ConRPGError(f"{path}, record {number}, is cut off or over 64 MiB.")
            content = record.content_stream().read(MAX_LINE_CHARACTERS)
            require_sane_size(path, size := size + len(content))
            record.raw_stream.read()
            if record.raw_stream.limit:
                raise ConRPGError(f"{path} is cut off in record {number}. Download it again.")
            address, http = record.rec_headers.get_header("WARC-Target-URI"), record.http_headers
            if record.rec_type == "conversion":
                yield number, address, content.decode(errors="replace")
            elif record.rec_type == "response":
                is_page = http and http.get_statuscode() == "200"
                is_page = is_page and "html" in http.get_header("Content-Type", "html").lower()
                yield number, address, content if is_page else None


class _Loud:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.tell = stream, lambda: 0

    def read(self, size: int = -1) -> bytes:
        try:
            return self._stream.read(size)
        except EOFError:
            raise OSError("it is cut off. Download it again") from None
