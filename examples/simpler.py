"""A scorer and a gate for plainer wording. See docs/steering.md."""

import re


def letters_a_word(sentence: str) -> float:
    words = re.findall(r"[^\W\d_]+", sentence)
    return sum(map(len, words)) / max(len(words), 1)


def simpler(first: str, second: str) -> float:
    """Positive when the second sentence has shorter words."""
    return letters_a_word(first) - letters_a_word(second)


def no_semicolons(first: str, second: str) -> bool:
    return ";" not in first + second
