"""Where candidate sentences come from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Candidate:
    text: str
    log_probability: float | None = None


# A source that rewrites sentences: for each one, its candidates, best first.
Rewrite = Callable[[Sequence[str]], list[list[Candidate]]]
