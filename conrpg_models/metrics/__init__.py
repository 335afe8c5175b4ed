"""Section 4.2: how good a system's paraphrases are."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    """A row of a benchmark. Either every row has references, or none has."""

    source: str
    references: tuple[str, ...] = ()
