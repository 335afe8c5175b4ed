"""The selected pairs as a file or a Hugging Face data set, with a data card."""

import json
import re
from pathlib import Path
from string import Template

import polars as pl
from duckdb import DuckDBPyConnection

from conrpg_assets.cli.terminal import FORMULA_STARTS
from conrpg_assets.settings.schema import public_name
from conrpg_assets.sharing.destination import writing
from conrpg_assets.stages.checks import check_pairs
from conrpg_assets.store.catalogue import describe_column
from conrpg_assets.store.corpus import Corpus, Output
from conrpg_assets.store.tables import attach, connect, copy_table, keep_memory_flat
from conrpg_models.errors import ConRPGError

_COPIED = {".jsonl": "json", ".ndjson": "json", ".json": "json", ".parquet": "parquet"}
_CARD = Template(Path(__file__).with_name("data_card.md").read_text())
_TITLE = "# ConRPG paraphrase pairs"
_ROWS_AT_A_TIME = 100_000


def export_pairs(corpus: Corpus, destination: Path) -> tuple[int, Path, Path]:
    """How many pairs, their file and their card. Only an earlier export is overwritten."""
    data, card = destination, destination.with_name(f"{destination.name}.md")
    if destination.is_dir() or not destination.suffix:
        data, card = destination / "pairs.parquet", destination / "README.md"
    if (kind := data.suffix.lower()) not in (*_COPIED, ".csv", ".duckdb"):
        raise ConRPGError(f"Cannot export as {kind}. Use .jsonl, .parquet, .csv or .duckdb.")
    is_ours = card.is_file() and _TITLE.encode() in card.read_bytes()
    if taken := not is_ours and next(filter(Path.exists, (data, card)), None):
        raise ConRPGError(f"{taken} exists, and is no earlier export. Choose another --output.")

    pairs = corpus.current()["selected_pairs"]
    with connect({"selected_pairs": pairs}) as database:
        keep_memory_flat(database)
        rows = "FROM selected_pairs"
        # Pairs that were selected before there was such a filter.
        if "selection.keep_personal_data" not in pairs.manifest["settings"]:
            rows += " WHERE NOT (is_personal(sentence_a) OR is_personal(sentence_b))"
        database.execute(f"CREATE VIEW exported AS {rows}")
        text = _card(corpus, pairs, database, data)
        with writing(card) as new_card, writing(data) as scratch:
            new_card.write_text(text, encoding="utf-8")
            write_pairs(database, kind, scratch)
        return database.table("exported").shape[0], data, card


def write_pairs(database: DuckDBPyConnection, kind: str, path: Path) -> None:
    """The view `exported`, in the format of this extension."""
    if kind in _COPIED:
        database.execute(f"COPY exported TO ? (FORMAT {_COPIED[kind]})", [str(path)])
    elif kind == ".duckdb":
        attach(database, path)
        copy_table(database, "selected_pairs", "FROM memory.exported")
        database.execute("DETACH published")
    else:
        rows = database.table("exported")
        starts = f"^({'|'.join(map(re.escape, FORMULA_STARTS))})"
        with path.open("wb") as stream:
            # Spreadsheets need the byte order mark to read UTF-8.
            rows.limit(0).pl().write_csv(stream, include_bom=True)
            for batch in rows.to_arrow_reader(_ROWS_AT_A_TIME):
                frame = pl.DataFrame(batch).with_columns(
                    pl.col(pl.String).str.replace(starts, "'$1")
                )
                frame.write_csv(stream, include_header=False)


def _card(corpus: Corpus, pairs: Output, database: DuckDBPyConnection, data: Path) -> str:
    behind, exported = pairs.lineage(), database.table("exported")
    settings = {
        k: v for one in behind.values() for k, v in one.manifest.get("settings", {}).items()
    }
    findings = check_pairs(pairs, corpus.last_request().settings().checks)
    failed = [name for name, finding in findings.items() if not finding.passed]
    sources = exported.aggregate("source, count(*)").order("source").fetchall()
    models = ["backbone.checkpoint", "teacher.model"]
    if settings.get("gates.enabled"):
        models += ("gates.embedding_model", "gates.entailment_model", "gates.grammar_model")
    return _CARD.substitute(
        title=_TITLE,
        file=json.dumps(data.name),
        pairs=f"{exported.shape[0]:,}",
        corpus=corpus.name,
        sources=", ".join(f"`{name}` {count:,}" for name, count in sources),
        models=", ".join(f"`{public_name(settings[m])}`" for m in models if settings.get(m))
        or "none",
        labels=behind["ranking_weights"].manifest["notes"]["labels"],
        checks=f"failed {', '.join(failed)}" if failed else f"all {len(findings)} passed",
        personal="kept" if settings.get("selection.keep_personal_data") else "left out",
        columns="\n".join(
            f"| `{name}` | {describe_column('selected_pairs', name)} |" for name in exported.columns
        ),
    )
