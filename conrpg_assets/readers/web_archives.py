"""Common Crawl's formats: WARC, which holds pages, and WET, which holds their text."""

import re
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import IO

from xopen import xopen

from conrpg_assets.readers.files import MAX_LINE_CHARACTERS, reading, require_sane_size
from conrpg_models.errors import ConRPGError

# A record's number and address, and its text, a page's bytes, or None if it is neither.
Capture = tuple[int, str | None, str | bytes | None]
_WET_RECORD = re.compile(rb"^(?=WARC/1\.[01]\r?\nWARC-)", re.MULTILINE)
_BLOCK = 2**22


def extracted_pages(path: Path) -> Iterator[Capture]:
    """Cut at each record's first line, as cc_net does: an edited file states wrong lengths."""
    from warcio.statusandheaders import StatusAndHeadersParser

    parser, lacking = StatusAndHeadersParser(["WARC/1.0", "WARC/1.1"]), 0
    with reading(path):
        for number, record in enumerate(filter(bytes.strip, _wet_records(path)), start=1):
            headers = parser.parse(stream := BytesIO(record))
            text, length = stream.read(), int(headers.get_header("Content-Length", 1))
            lacking = length - len(text) - text.count(b"\n")
            if headers.get_header("WARC-Type") == "conversion":
                yield number, headers.get_header("WARC-Target-URI"), text.decode(errors="replace")
    if lacking > 0:
        raise ConRPGError(f"{path} is cut off in record {number}. Download it again.")


def _wet_records(path: Path) -> Iterator[bytes]:
    rest, size = b"", 0
    with xopen(path, "rb", threads=0) as stream:
        while block := _Loud(stream).read(_BLOCK):
            require_sane_size(path, size := size + len(block))
            *whole, rest = _WET_RECORD.split(rest + block)
            if len(rest) > MAX_LINE_CHARACTERS:
                raise ConRPGError(f"{path} has a record of over 64 MiB.")
            yield from whole
    yield rest


def archived_pages(path: Path) -> Iterator[Capture]:
    from warcio.archiveiterator import ArchiveIterator

    size = 0
    with reading(path), xopen(path, "rb", threads=0) as stream:
        # warcio takes a compressed stream that stops short for one that has ended.
        for number, record in enumerate(records := ArchiveIterator(_Loud(stream)), start=1):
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
    if records.err_count:
        raise ConRPGError(f"{path} has records that are longer than they say. Download it again.")


class _Loud:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.tell = stream, lambda: 0

    def read(self, size: int = -1) -> bytes:
        try:
            return self._stream.read(size)
        except EOFError:
            raise OSError("it is cut off. Download it again") from None
