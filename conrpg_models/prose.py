"""Finds the sentences of a text or a Markdown document, and puts others in their places.

Only paragraphs hold sentences, in lists and quotations too. Headings, which links point to, and
code, tables, HTML and front matter stay as they are.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from markdown_it import MarkdownIt
from sentencex import segment

from conrpg_models.protected import VERBATIM
from conrpg_models.words import wording

_MARKDOWN = MarkdownIt("commonmark").enable("table").disable("inline")
_FRONT_MATTER = re.compile(r"(---|\+\+\+)\r?\n\w.*?\n\1(?=\r?\n|$)", re.DOTALL)
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n|$)")
_TASK_BOX = re.compile(r"\[[ xX]\] +")
# A shorter line was ended on purpose, unless the next one starts in lower case.
_SHORTEST_WRAP = 50


@dataclass(frozen=True)
class Sentence:
    text: str
    spans: list[tuple[int, int]]  # where it stands: one span for each line that it is wrapped over


def sentences_in(text: str) -> list[Sentence]:
    return [sentence for lines in _passages(text) for sentence in _split(text, lines)]


def with_replacements(text: str, replacements: Sequence[tuple[Sentence, str]]) -> str:
    pieces, done = [], 0
    for sentence, new in replacements:
        for (begin, end), line in zip(sentence.spans, _wrapped(new, sentence.spans), strict=False):
            pieces += [text[done:begin], line]
            done = end
        done = sentence.spans[-1][1]
    return "".join(pieces) + text[done:]


def _passages(text: str) -> Iterator[list[tuple[int, int]]]:
    """Runs of lines that read on from each other, without their list or quotation marks."""
    front = _FRONT_MATTER.match(text)
    # A lone line's indentation does not make it code.
    start = front.end() if front else len(text) - len(text.lstrip()) if _is_one_line(text) else 0
    lines = list(_LINE.finditer(text, start))
    tokens = _MARKDOWN.parse(text[start:])
    for opening, inline in pairwise(tokens):
        if opening.type != "paragraph_open" or not inline.map:
            continue
        run: list[tuple[int, int]] = []
        previous = ""
        for number, content in enumerate(inline.content.split("\n"), inline.map[0]):
            line, content = lines[number], content.strip().removesuffix("\\")
            content = content[box.end() :] if (box := _TASK_BOX.match(content)) else content
            at = line[0].rfind(content)
            is_wrapped = content[:1].islower() or len(previous) >= _SHORTEST_WRAP
            if run and (not is_wrapped or previous.endswith(("  ", "\\")) or at < 0):
                yield run
                run = []
            if content and at >= 0:
                run.append((line.start() + at, line.start() + at + len(content)))
            previous = line[0].rstrip("\r\n")
        yield run


def _is_one_line(text: str) -> bool:
    return len(text.strip().splitlines()) == 1


def _split(text: str, lines: list[tuple[int, int]]) -> Iterator[Sentence]:
    joined = " ".join(text[begin:end] for begin, end in lines)
    starts = list(accumulate((end - begin + 1 for begin, end in lines), initial=0))
    unbreakable = {at for match in VERBATIM.finditer(joined) for at in range(*match.span())[1:]}
    first, last, line = None, 0, 0
    for piece in filter(None, map(str.strip, segment("en", joined))):
        at = joined.index(piece, last)
        first, last = at if first is None else first, at + len(piece)
        if last < len(joined) and (last in unbreakable or not joined[last].isspace()):
            continue
        spans = []
        while line < len(lines) and starts[line] < last:
            (begin, end), shift = lines[line], lines[line][0] - starts[line]
            if first + shift < end:
                spans.append((max(begin, first + shift), min(end, last + shift)))
            if last + shift < end:
                break
            line += 1
        if wording(joined[first:last]):
            yield Sentence(joined[first:last], spans)
        first = None


def _wrapped(sentence: str, spans: list[tuple[int, int]]) -> list[str]:
    """Breaks a sentence at about the same places as the one that it replaces."""
    unbreakable = {at for match in VERBATIM.finditer(sentence) for at in range(*match.span())}
    # A line that began with "-" or "1." would become a list item.
    gaps = [m.start() for m in re.finditer(r" (?=[^\W\d_])", sentence)]
    gaps = [gap for gap in gaps if gap not in unbreakable]
    *ends, total = accumulate(end - begin + 1 for begin, end in spans)
    lines, done = [], 0
    for end in ends:
        if later := [gap for gap in gaps if gap > done]:
            aim = end * len(sentence) / total
            gap = min((abs(gap - aim), gap) for gap in later)[1]
            lines.append(sentence[done:gap])
            done = gap + 1
    return [*lines, sentence[done:]]
