"""Documents to ordered sentences, and the contexts among them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property, partial
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from conrpg_assets.readers.documents import Document, read_documents
from conrpg_assets.stages.engine import in_order, work_through
from conrpg_assets.stages.job import Job, row_count
from conrpg_assets.stages.splitting import Entry, split
from conrpg_assets.store.tables import add_view, keep_memory_flat, query
from conrpg_models.errors import ConRPGError

_SHARD_CHARACTERS = 8_000_000
_BAD_RECORDS_LISTED = 100_000
MAX_SENTENCE_CHARACTERS = 20_000
_DOCUMENTS = {"document_id": str, "source_id": str, "origin": str}


def build(job: Job) -> None:
    # The key ignores the order of the files, so parts of an interrupted attempt may not fit.
    job.start_over()
    outcomes, too_long, bad = Counter[str](), 0, list[Document]()
    sieve, work = _Sieve(), partial(split, language=job.settings.ingest.language)
    shards = enumerate(_shards(_sound_documents(job, outcomes, bad), outcomes))
    results = work_through(shards, lambda host: work, job.host, job.log, uses_models=False)
    with job.progress("documents", None) as advance, closing(results):
        for index, (entries, rows) in in_order(results):
            fates = list(map(sieve, entries))
            outcomes.update(fates)
            is_kept = np.array(fates) == "kept"
            rows = rows.filter(is_kept.repeat([entry.sentences for entry in entries]))
            usable = rows.filter(pl.col("sentence").str.len_chars() <= MAX_SENTENCE_CHARACTERS)
            too_long += len(rows) - len(usable)
            job.write("sentences", usable, index)
            names = [entry.names for entry in compress(entries, is_kept)]
            job.write("documents", pl.DataFrame(names, schema=_DOCUMENTS, orient="row"), index)
            advance(len(entries))
    _set_aside(job, bad, outcomes)
    if not outcomes["kept"]:
        dropped = "".join(f", {count:,} {reason}" for reason, count in outcomes.items())
        advice = " Check ingest.language." * ("other_language" in outcomes)
        raise ConRPGError(
            f"The corpus is empty: no text in {', '.join(job.request.corpus)}{dropped}.{advice}"
        )

    for table in ("documents", "sentences"):
        add_view(job.database, table, job.output.parts(table))
    keep_memory_flat(job.database)
    share, lone = job.settings.ingest.validation_share, bool(job.settings.adapt)
    job.write_query("contexts", query("contexts"), share=share, lone=lone)
    contexts = row_count(job.read("contexts"))
    if not contexts:
        raise ConRPGError(
            "The corpus has no contexts to learn from: no document has more than one sentence. "
            "Give running text, such as articles or posts, or name a trained corpus with --adapt."
        )
    sentences = job.read("sentences")
    sizes = sentences.group_by("document_id").len()
    alone = 0 if lone else row_count(sizes.filter(pl.col("len") == 1))
    repeated = row_count(sentences) - alone - contexts
    job.write_funnel(
        {
            "documents": outcomes,
            "sentences": {
                "too_long": too_long,
                "no_neighbours": alone,
                "duplicate": repeated,
                "kept": contexts,
            },
        }
    )


def _sound_documents(job: Job, outcomes: Counter[str], bad: list[Document]) -> Iterator[Document]:
    """Counts the others, and lists them in `bad`."""
    for document in read_documents(job.request.corpus, job.settings):
        if document.kind in ("bad", "skipped"):
            outcomes["bad_record" if document.kind == "bad" else "no_text_column"] += 1
            bad += [document] * (len(bad) < _BAD_RECORDS_LISTED)
        else:
            yield document


def _shards(documents: Iterator[Document], outcomes: Counter[str]) -> Iterator[list[Document]]:
    shard: list[Document] = []
    size = 0
    for document in documents:
        if document.kind == "prose" and not document.text:
            outcomes["empty"] += 1
            continue
        shard.append(document)
        if (size := size + len(document.text)) >= _SHARD_CHARACTERS:
            yield shard
            shard, size = [], 0
    if shard:
        yield shard


class _Sieve:
    """Says `kept` for a document, or why not, given all that came before it."""

    def __init__(self) -> None:
        self._seen: set[str] = set()

    @cached_property
    def _pages(self) -> Any:
        from conrpg_assets.stages.web_cleaning import SeenPages

        return SeenPages()

    def __call__(self, entry: Entry) -> str:
        if entry.reason:
            return entry.reason
        if (name := entry.names[0]) in self._seen:
            return "duplicate"
        if entry.sketch is not None and not self._pages.admit(name, entry.sketch):
            return "near_duplicate"
        self._seen.add(name)
        return "kept"


def _set_aside(job: Job, bad: list[Document], outcomes: Counter[str]) -> None:
    rows = [(document.origin, document.text) for document in bad]
    job.write("bad_records", pl.DataFrame(rows, {"origin": str, "reason": str}, orient="row"))
    if outcomes["bad_record"] > job.settings.ingest.max_bad_share * outcomes.total():
        first = next(document for document in bad if document.kind == "bad")
        raise ConRPGError(
            f"{outcomes['bad_record']:,} of {outcomes.total():,} records are bad, such as "
            f"{first.origin}: {first.text}. Mend them, or raise ingest.max_bad_share."
        )
    if bad and not outcomes["kept"]:
        raise ConRPGError(f"The corpus is empty. {bad[0].text}")
