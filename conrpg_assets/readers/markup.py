"""The prose in Markdown and web pages."""

import re
from itertools import pairwise

from markdown_it import MarkdownIt

from conrpg_assets.readers.layout import ENDS_SENTENCE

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
