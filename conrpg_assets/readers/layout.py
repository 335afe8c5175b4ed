"""Lines of text to documents, and to paragraphs within them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice, pairwise
from statistics import fmean
from typing import Literal

Layout = Literal["auto", "running", "sentence_a_line", "document_a_line"]

# Running text marks no documents, so it is cut into pieces of about this many characters.
_PIECE = 20_000
# The widths that editors and mail programs wrap text to.
_WRAP_WIDTHS = range(50, 130)
_SAMPLE_LINES = 500
ENDS_SENTENCE = re.compile(r"[.?!\u3002\uff1f\uff01\u0964\u061f][\"'\u201d\u2019\u00bb)]*\s*$")
_SENTENCES_MEET = re.compile(r"\w\w\w[.?!][\"'\u201d)]* +[^a-z\s]|[\u3002\uff1f\uff01]\w")


def documents_in(lines: Iterable[str], layout: Layout) -> Iterator[tuple[int, str]]:
    """Each document's first line, and its text with a paragraph a line."""
    rest = iter(lines)
    sample = list(islice(rest, _SAMPLE_LINES))
    layout = _layout_of(sample) if layout == "auto" else layout
    numbered = enumerate(chain(sample, rest), start=1)
    if layout == "document_a_line":
        yield from ((number, paragraphs([line])) for number, line in numbered if line.strip())
    elif layout == "running":
        yield from ((first, paragraphs(piece)) for first, piece in _pieces(numbered))
    else:
        for _, block in groupby(numbered, key=lambda line: bool(line[1].strip())):
            for first, piece in _pieces(block):
                yield first, "\n".join(" ".join(line.split()) for line in piece)


def _layout_of(sample: list[str]) -> Layout:
    blocks = [list(block) for filled, block in groupby(map(str.strip, sample), key=bool) if filled]
    lines = list(chain.from_iterable(blocks))
    # Paragraphs have a line each, or are wrapped and so mostly break in mid-sentence.
    if len(lines) < 2 * len(blocks) or not lines:
        return "running"
    ending = fmean(bool(ENDS_SENTENCE.search(line[-9:])) for line in lines)
    several = fmean(bool(_SENTENCES_MEET.search(line)) for line in lines)
    if several > 0.5 and (ending > 0.6 or fmean(map(len, lines)) > _WRAP_WIDTHS.stop):
        # A few empty rows change nothing, but regular ones part documents of several paragraphs.
        return "document_a_line" if len(lines) > 20 * (len(blocks) - 1) else "sentence_a_line"
    return "sentence_a_line" if ending > 0.8 else "running"


def _pieces(numbered: Iterable[tuple[int, str]]) -> Iterator[tuple[int, list[str]]]:
    lines: list[str] = []
    size = first = 0
    for number, line in numbered:
        first = first if lines else number
        if line.strip() or (lines and lines[-1].strip()):
            lines.append(line)
        size += len(line.strip())
        if size >= _PIECE and (line.rstrip().endswith((".", "?", "!")) or size >= 2 * _PIECE):
            yield first, lines
            lines, size = [], 0
    if size:
        yield first, lines


def paragraphs(lines: Sequence[str]) -> str:
    """Joins hard-wrapped lines and normalises white space."""
    blocks = groupby((" ".join(line.split()) for line in lines), key=bool)
    return "\n".join(_unwrapped(list(block)) for has_text, block in blocks if has_text)


def _unwrapped(lines: list[str]) -> str:
    width = max(map(len, lines))
    pieces = lines[:1]
    for previous, line in pairwise(lines):
        # A heading or a list item stops well short of the margin.
        reaches_margin = len(previous) + len(line.partition(" ")[0]) >= 0.9 * width
        continues = line[0].islower() or (width in _WRAP_WIDTHS and reaches_margin)
        pieces += [" " if continues else "\n", line]
    return "".join(pieces)
