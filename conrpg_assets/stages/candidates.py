"""Section 3.2: decodes candidates for the drawn contexts, shard by shard."""

import math
import time
from collections.abc import Iterator

import polars as pl

from conrpg_assets.settings.schema import Candidates
from conrpg_assets.stages.contexts import contexts_in, draw_contexts
from conrpg_assets.stages.job import Job, counts_by, row_count
from conrpg_models.candidates import Candidate, CandidateGenerator
from conrpg_models.context_lm import ContextLM
from conrpg_models.gates.rules import repeats_itself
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


def build(job: Job) -> None:
    settings, size = job.settings.candidates, job.settings.candidates.shard_size
    lm = ContextLM.load(job.inputs["context_lm"].model)
    count = draw_contexts(job, "drawn", "train", settings.contexts, lm.window)
    generate = CandidateGenerator(lm, job.runtime, settings.decoding, settings.shortlist)

    began, decoded = time.monotonic(), 0
    for index in job.missing_shards("candidates", math.ceil(count / size)):
        contexts = job.rows("drawn", index * size, (index + 1) * size).drop("place", "lot")
        proposals = generate(contexts_in(contexts))
        rows = [
            (context_id, *row)
            for context_id, original, candidates in zip(
                contexts["context_id"], contexts["sentence"], proposals, strict=True
            )
            for row in _screen(original, candidates, settings)
        ]
        frame = pl.DataFrame(rows, schema=_COLUMNS, orient="row")
        job.write("decoded_contexts", contexts, index)
        job.write("dropped_candidates", frame.drop_nulls("reason").drop("wording"), index)
        job.write("candidates", frame.filter(pl.col("reason").is_null()).drop("reason"), index)
        decoded += len(contexts)
        job.metrics["contexts_per_second"] = round(decoded / (time.monotonic() - began), 2)

    dropped = counts_by(job.read("dropped_candidates"), "reason")
    job.write_funnel(
        {
            "contexts": {"not_drawn": job.count("contexts") - count, "kept": count},
            "candidates": {**dropped, "kept": row_count(job.read("candidates"))},
        }
    )


def _screen(
    original: str, candidates: list[Candidate], settings: Candidates
) -> Iterator[tuple[object, ...]]:
    """A row for the original, which has rank 0, and one for each beam."""
    seen = set()
    if settings.include_original:
        seen.add(wording(original))
        yield 0, "original", original, wording(original), None, None
    for rank, candidate in enumerate(candidates, start=1):
        text, key = candidate.text, wording(candidate.text)
        if not key or "\ufffd" in text:
            reason = "not_text"
        elif key in seen:
            reason = "duplicate"
        elif settings.drop_repetitive and repeats_itself(text):
            reason = "repetitive"
        else:
            reason = None
            seen.add(key)
        yield rank, "context_lm", text, key, candidate.log_probability, reason
    for rank in range(len(candidates) + 1, settings.decoding.beams + 1):
        yield rank, "context_lm", None, None, None, "unfinished"
