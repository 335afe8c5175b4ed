import pytest
from hypothesis import given
from hypothesis import strategies as st

from conrpg_models.prose import sentences_in, with_replacements

DOCUMENT = """---
title: Leave me. Alone.
---
# A heading stays

The first sentence is here. The second one is wrapped
over two lines.

> A quoted line.

1. An item.
   - [x] A task, with `a. B` inside.

```sh
echo "Not prose."
```

    Indented code.

| A cell. | Another. |
|---|---|
| Kept. | Kept too. |

<div>
Some HTML.
</div>
"""
LINES = st.sampled_from(
    [
        *DOCUMENT.splitlines(),
        "",
        "\t- Tabbed.",
        "Hard break  ",
        "slash\\",
        "é 東京。次。",
        "\x00 a",
        "-",
    ]
)


def shouted(text):
    return with_replacements(text, [(one, one.text.upper()) for one in sentences_in(text)])


def test_only_paragraphs_hold_sentences():
    assert [one.text for one in sentences_in(DOCUMENT)] == [
        "The first sentence is here.",
        "The second one is wrapped over two lines.",
        "A quoted line.",
        "An item.",
        "A task, with `a. B` inside.",
    ]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_replacements_keep_the_layout(line_end):
    text = DOCUMENT.replace("\n", line_end)
    assert shouted(text).lower() == text.lower()
    assert f"IS WRAPPED{line_end}OVER TWO" in shouted(text)


def test_short_lines_are_not_run_together():
    assert [one.text for one in sentences_in("Dear Ann\nSee you soon")] == [
        "Dear Ann",
        "See you soon",
    ]


def test_a_rewrapped_line_does_not_become_a_list_item():
    text = "we paid for it\nand then we left."
    [sentence] = sentences_in(text)
    assert "\n-" not in with_replacements(text, [(sentence, "we paid for it - and then we left.")])


@given(st.lists(LINES, max_size=8), st.sampled_from(["\n", "\r\n", " "]))
def test_sentences_stand_where_they_say_and_never_overlap(lines, separator):
    text = separator.join(lines)
    sentences = sentences_in(text)
    edges = [edge for one in sentences for span in one.spans for edge in span]
    assert edges == sorted(edges)
    for one in sentences:
        assert " ".join(text[begin:end] for begin, end in one.spans) == one.text
    assert shouted(text).lower().split() == text.lower().split()
