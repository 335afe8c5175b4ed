"""Documents to ordered sentences, and the contexts among them."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

import polars as pl
from sentencex import segment

from conrpg_assets.readers.documents import Document, read_documents
from conrpg_assets.stages.job import Job, row_count
from conrpg_assets.store.tables import add_view, keep_memory_flat, query
from conrpg_models.errors import ConRPGError
from conrpg_models.words import restated_shares

_SHARD_CHARACTERS = 8_000_000
_BAD_RECORDS_LISTED = 100_000
MAX_SENTENCE_CHARACTERS = 20_000
_DOCUMENTS = {"document_id": str, "source_id": str, "origin": str}
_SENTENCES = {
    "document_id": str,
    "position": int,
    "sentence": str,
    "words": int,
    "word_offset": int,
    "restated": float,
}


def build(job: Job) -> None:
    # The key ignores the order of the files, so parts of an interrupted attempt may not fit.
    job.start_over()
    outcomes, too_long = Counter[str](), 0
    with job.progress("documents", None) as advance:
        for index, shard in enumerate(_shards(job, outcomes)):
            rows = [row for one in shard for row in _sentences(one, job.settings.ingest.language)]
            too_long += len(rows)
            rows = [row for row in rows if len(str(row[2])) <= MAX_SENTENCE_CHARACTERS]
            too_long -= len(rows)
            job.write("sentences", pl.DataFrame(rows, schema=_SENTENCES, orient="row"), index)
            names = [(document.id, document.source_id, document.origin) for document in shard]
            job.write("documents", pl.DataFrame(names, schema=_DOCUMENTS, orient="row"), index)
            advance(len(shard))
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


def _shards(job: Job, outcomes: Counter[str]) -> Iterator[list[Document]]:
    seen: set[str] = set()
    shard: list[Document] = []
    size = 0
    for document in _sound_documents(job, outcomes):
        outcome = "empty" if not document.text else "duplicate" if document.id in seen else "kept"
        outcomes[outcome] += 1
        if outcome == "kept":
            seen.add(document.id)
            shard.append(document)
            size += len(document.text)
        if size >= _SHARD_CHARACTERS:
            yield shard
            shard, size = [], 0
    if shard:
        yield shard


def _sound_documents(job: Job, outcomes: Counter[str]) -> Iterator[Document]:
    """Counts the others, and writes the table `bad_records`."""
    settings, clean, total = job.settings.ingest, None, 0
    bad: list[Document] = []
    for document in read_documents(job.request.corpus, job.settings):
        total, reason = total + 1, None
        if document.kind in ("bad", "skipped"):
            reason = "bad_record" if document.kind == "bad" else "no_text_column"
            bad += [document] * (len(bad) < _BAD_RECORDS_LISTED)
        elif document.kind != "prose":
            from conrpg_assets.stages.web_cleaning import WebCleaner

            clean = clean or WebCleaner(settings.language)
            document, reason = clean(document)
        if reason:
            outcomes[reason] += 1
        else:
            yield document
    rows = [(document.origin, document.text) for document in bad]
    job.write("bad_records", pl.DataFrame(rows, {"origin": str, "reason": str}, orient="row"))
    if outcomes["bad_record"] > settings.max_bad_share * total:
        first = next(document for document in bad if document.kind == "bad")
        raise ConRPGError(
            f"{outcomes['bad_record']:,} of {total:,} records are bad, such as {first.origin}: "
            f"{first.text}. Mend them, or raise ingest.max_bad_share."
        )
    if bad and not outcomes["kept"]:
        raise ConRPGError(f"The corpus is empty. {bad[0].text}")


def _sentences(document: Document, language: str) -> Iterator[tuple[object, ...]]:
    pieces = (
        piece.strip() for line in document.text.split("\n") for piece in segment(language, line)
    )
    sentences = [piece for piece in pieces if piece]
    lengths = [sentence.count(" ") + 1 for sentence in sentences]
    columns = zip(
        sentences, lengths, accumulate([0, *lengths]), restated_shares(sentences), strict=False
    )
    for position, values in enumerate(columns):
        yield document.id, position, *values
