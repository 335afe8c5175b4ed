"""One self-contained HTML page about a corpus's current outputs."""

import re
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection
from jinja2 import Environment, StrictUndefined

from conrpg_assets.sharing import charts
from conrpg_assets.sharing.destination import writing
from conrpg_assets.sharing.digests import evaluation_rows, funnel_rows
from conrpg_assets.stages.checks import check_pairs
from conrpg_assets.stages.graph import STAGES
from conrpg_assets.store.corpus import Corpus, Output
from conrpg_assets.store.tables import connect, query, table_names
from conrpg_models.errors import ConRPGError

_SAMPLES = {"Best": "score DESC", "At random": "pair_key", "Worst": "score"}
_SHOWN = 8
_Marked = list[tuple[str, bool]]


def write_report(corpus: Corpus, path: Path | None) -> Path:
    path = path or corpus.folder / "report.html"
    if path.suffix.lower() not in (".html", ".htm"):
        raise ConRPGError(f"--output takes an .html file, not {path}.")
    outputs, request = _consistent_outputs(corpus), corpus.last_request()
    page: dict[str, Any] = {"corpus": corpus.name, "profile": request.profile}
    page["missing"] = [asset for asset in STAGES if asset not in outputs]
    curves = {asset: one.manifest["curves"] for asset, one in outputs.items()}
    page["losses"] = charts.loss_curves({a: c for a, c in curves.items() if c.get("training_loss")})
    page["evaluation"] = evaluation_rows(outputs["evaluation"]) if "evaluation" in outputs else []
    pairs = outputs.get("selected_pairs")
    page["checks"] = check_pairs(pairs, request.settings().checks) if pairs else {}
    with connect(outputs) as database:
        tables = table_names(database)
        page["funnel"] = funnel_rows(database)
        page["weights"] = _rows(database, "saved/weights") if "ranking_weights" in tables else []
        page["histograms"] = pairs and charts.histograms(database.sql(query("histograms")).pl())
        page["samples"] = _samples(database) if pairs else {}
    template = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    html = (
        Environment(autoescape=True, undefined=StrictUndefined).from_string(template).render(page)
    )
    with writing(path) as scratch:
        scratch.write_text(html, encoding="utf-8")
    return path


def _consistent_outputs(corpus: Corpus) -> dict[str, Output]:
    """Less those that were made from inputs that have been replaced since."""
    current, outputs = corpus.current(), dict[str, Output]()
    for asset in filter(current.get, STAGES):
        if current[asset].inputs().items() <= outputs.items():
            outputs[asset] = current[asset]
    return outputs


def _rows(database: DuckDBPyConnection, name: str) -> list[tuple[Any, ...]]:
    return database.sql(query(name)).fetchall()


def _samples(database: DuckDBPyConnection) -> dict[str, list[tuple[Any, ...]]]:
    pairs = database.table("selected_pairs")
    return {
        title: [
            (row["score"], row["source"], *marked_changes(row["sentence_a"], row["sentence_b"]))
            for row in pairs.order(order).limit(_SHOWN).pl().iter_rows(named=True)
        ]
        for title, order in _SAMPLES.items()
    }


def marked_changes(first: str, second: str) -> tuple[_Marked, _Marked]:
    """Each sentence in pieces, with whether the other lacks the piece at that place."""
    a, b = (re.findall(r"\s*(?:\w+|\W)", text) for text in (first, second))
    plain_a, plain_b = ([piece.strip().lower() for piece in pieces] for pieces in (a, b))
    edits = SequenceMatcher(None, plain_a, plain_b, autojunk=False).get_opcodes()
    return (
        [
            ("".join(a[start:end]), edit != "equal")
            for edit, start, end, _, _ in edits
            if end > start
        ],
        [
            ("".join(b[start:end]), edit != "equal")
            for edit, _, _, start, end in edits
            if end > start
        ],
    )
