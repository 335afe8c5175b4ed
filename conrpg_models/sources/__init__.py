"""Where candidate sentences come from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Candidate:
    text: str
    log_probability: float | None = None
    confidence: float | None = None  # the estimated chance that it is sound
    merit: float = 0.0  # in nats: its confidence, and how well it suits what was asked for


# A source that rewrites sentences: for each one, its candidates, best first.
Rewrite = Callable[[Sequence[str]], list[list[Candidate]]]
