"""Every source's proposals, as rows of `candidates` and `dropped_candidates`."""

from collections.abc import Iterator, Sequence

import polars as pl

from conrpg_assets.settings.schema import Candidates
from conrpg_assets.stages.job import Job, counts_by, row_count
from conrpg_models.gates.rules import repeats_itself
from conrpg_models.sources import Candidate
from conrpg_models.words import wording

_COLUMNS = {
    "context_id": str,
    "rank": int,
    "source": str,
    "sentence": str,
    "wording": str,
    "log_probability": float,
    "reason": str,
}
Row = tuple[object, ...]


def screen(
    context_id: str,
    source: str,
    candidates: Sequence[Candidate],
    expected: int,
    taken: set[str],
    drop_repetitive: bool = False,
) -> Iterator[Row]:
    """A row for each of the `expected` candidates. `taken` holds the wordings seen before."""
    for rank, candidate in enumerate(candidates, start=1):
        text, key = candidate.text, wording(candidate.text)
        if not key or "\ufffd" in text:
            reason = "not_text"
        elif key in taken:
            reason = "duplicate"
        elif drop_repetitive and repeats_itself(text):
            reason = "repetitive"
        else:
            reason = None
            taken.add(key)
        yield context_id, rank, source, text, key, candidate.log_probability, reason
    for rank in range(len(candidates) + 1, expected + 1):
        yield context_id, rank, source, None, None, None, "unfinished"


def screen_gap(
    context_id: str, original: str, candidates: Sequence[Candidate], settings: Candidates
) -> Iterator[Row]:
    taken, beams = set(), settings.decoding.beams
    if settings.include_original:
        taken.add(wording(original))
        yield context_id, 0, "original", original, wording(original), None, None
    yield from screen(context_id, "context_lm", candidates, beams, taken, settings.drop_repetitive)


def dropped_and_kept(rows: list[Row]) -> tuple[pl.DataFrame, pl.DataFrame]:
    frame = pl.DataFrame(rows, schema=_COLUMNS, orient="row")
    kept = frame.filter(pl.col("reason").is_null()).drop("reason")
    return frame.drop_nulls("reason").drop("wording"), kept


def write_candidate_funnel(job: Job, drawn: int) -> None:
    dropped = counts_by(job.read("dropped_candidates"), "reason")
    job.write_funnel(
        {
            "contexts": {"not_drawn": job.count("contexts") - drawn, "kept": drawn},
            "candidates": {**dropped, "kept": row_count(job.read("candidates"))},
        }
    )
