"""Section 3.4: selects the pairs to train on."""

import math

import polars as pl

from conrpg_assets.settings.schema import column_of
from conrpg_assets.stages.job import Job
from conrpg_assets.stages.other_corpora import offered_pairs
from conrpg_assets.store.tables import query
from conrpg_models.errors import ConRPGError


def build(job: Job) -> None:
    settings, database = job.settings.selection, job.database
    # The gates that the input ran, which a later change of settings does not alter.
    functions = job.inputs["ranking_weights"].manifest["settings"].get("ranking.gates", ())
    gates = " ".join(f"""WHEN NOT "{name}" THEN '{name}'""" for name in map(column_of, functions))
    _add_refusals(job, "refused", "scored_pairs", gates)
    [(contexts,)] = database.sql("SELECT count(DISTINCT context_id) FROM drawn_contexts").fetchall()
    database.execute(
        f"CREATE TABLE outcomes AS {query('selection')}",
        {
            "per_context": math.ceil(settings.rho),
            "budget": min(settings.max_pairs, round(settings.rho * contexts)),
        },
    )
    database.execute(f"CREATE VIEW own_pairs AS {query('selected_pairs')}")
    pairs = "FROM own_pairs"
    if settings.corpora:
        _weigh_offers(job)
        pairs += " UNION ALL BY NAME SELECT * EXCLUDE (outcome) FROM joining WHERE outcome = 'kept'"
        job.write_funnel({"others_pairs": _outcomes(job, "joining")}, index=1)
    job.write_query("selection_outcomes", "FROM outcomes ORDER BY context_id, pair_key, source")
    job.write_query("selected_pairs", f"FROM ({pairs}) ORDER BY score DESC, pair_key")
    own = job.read("selected_pairs").filter(pl.col("from_corpus").is_null())
    job.write_pair_funnel(_outcomes(job, "outcomes"), own)


def _add_refusals(job: Job, view: str, pairs: str, gates: str = "") -> None:
    refusals = query("refused").format(pairs=pairs, own_gates=gates, **vars(job.settings.selection))
    job.database.execute(f"CREATE VIEW {view} AS {refusals}")


def _weigh_offers(job: Job) -> None:
    if job.output.corpus.name in (names := job.settings.selection.corpora):
        raise ConRPGError("selection.corpora lists other corpora; leave out this one.")
    job.database.register("offered", offered_pairs(names))
    _add_refusals(job, "refused_offers", "offered")
    job.database.execute(f"CREATE TABLE joining AS {query('joining_pairs')}")


def _outcomes(job: Job, table: str) -> dict[str, int]:
    counts = job.database.sql(f"SELECT outcome, count(*) FROM {table} GROUP BY ALL")
    return {"kept": 0, **dict(counts.fetchall())}
