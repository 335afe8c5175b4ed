"""Keeps the sentences of evaluation.files out of training."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import polars as pl
from duckdb import DuckDBPyConnection

from conrpg_assets.readers.pairs import read_cases
from conrpg_assets.settings.schema import Evaluation, Settings
from conrpg_assets.stages.other_corpora import offered_pairs
from conrpg_assets.store.corpus import Output
from conrpg_assets.store.tables import connect, query
from conrpg_models.metrics import Case

_TRAINED_ON = ("seed_pairs", "selected_pairs", "finetuning_pairs", "baseline_pairs")


def sentences_of(cases: Iterable[Case]) -> pl.DataFrame:
    rows = [(at, text) for at, case in enumerate(cases) for text in (case.source, *case.references)]
    return pl.DataFrame(rows, schema={"row": int, "sentence": str}, orient="row")


def evaluation_cases(settings: Evaluation) -> list[Case]:
    """Every row, whatever the limit, so that a longer evaluation needs no new model."""
    return [case for path in settings.files for case in read_cases(Path(path), settings.columns)]


def held_back_pairs(table: str, inputs: Mapping[str, Output], settings: Settings) -> list[str]:
    """The keys of the pairs in `table` that hold an evaluation sentence."""
    if not settings.evaluation.files or not inputs[table].parts():
        return []
    with connect({table: inputs[table]}) as database:
        database.register("evaluated", sentences_of(evaluation_cases(settings.evaluation)))
        pairs = f"FROM {table}"
        if table == "scored_pairs" and settings.selection.corpora:
            database.register("offered", offered_pairs(settings.selection.corpora))
            pairs += " UNION ALL BY NAME FROM offered"
        database.execute(f"CREATE VIEW pairs AS {pairs}")
        return sorted(set(database.sql(query("overlap")).pl()["pair_key"]))


def register_held_back(database: DuckDBPyConnection, keys: list[str]) -> None:
    database.register("held_back", pl.Series("pair_key", keys, pl.String).to_frame())


def rows_seen(cases: Sequence[Case], model: Output) -> int:
    """How many of these rows share a sentence with the pairs behind a model."""
    lineage, rows = model.lineage(), set()
    with connect(lineage) as database:
        database.register("evaluated", sentences_of(cases))
        seed = lineage["seed_model"].manifest if "seed_model" in lineage else {}
        register_held_back(database, seed.get("held_back", []))
        personal = seed.get("settings", {}).get("selection.keep_personal_data", True)
        seed_pairs = query("seed_selection").format(keep_personal_data=personal)
        for table in _TRAINED_ON:
            if any(output.parts(table) for output in lineage.values()):
                pairs = seed_pairs if table == "seed_pairs" else f"FROM {table}"
                database.execute(f"CREATE OR REPLACE VIEW pairs AS {pairs}")
                rows.update(database.sql(query("overlap")).select("row").fetchall())
    return len(rows)
