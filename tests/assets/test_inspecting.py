import json
import os
import pty
import subprocess
import sys

import duckdb
import polars as pl
import pytest

from conrpg_assets.store.catalogue import OWN_COLUMN
from conrpg_assets.store.corpus import Corpus
from conrpg_assets.store.tables import query, saved_queries
from conrpg_models.errors import ConRPGError
from tests import tiny
from tests.assets.conftest import conrpg, instance, sql, write_jsonl


def rows(*arguments, stdin=None):
    return list(map(json.loads, conrpg("sql", *arguments, "--json", stdin=stdin).splitlines()))


def test_any_client_finds_commented_tables_and_runs_the_saved_queries(finished):
    with duckdb.connect(Corpus("village").database, read_only=True) as database:
        tables = database.sql("SELECT comment FROM duckdb_tables").fetchall()
        columns = "SELECT c.comment FROM duckdb_columns c JOIN duckdb_tables USING (table_oid)"
        comments = {comment for (comment,) in [*tables, *database.sql(columns).fetchall()]}
        assert len(comments) > 60
        assert comments.isdisjoint([None, OWN_COLUMN])
        for name in set(saved_queries()) - {"rejections"}:
            assert database.sql(query(f"saved/{name}")).fetchall(), name


def test_the_features_add_up_to_a_pairs_lead(finished):
    [worst] = sql(
        "FROM scored_pairs JOIN selection_outcomes USING (context_id, pair_key, source) "
        "WHERE outcome = 'outranked_in_context' "
        "AND pair_key IN (SELECT pair_key FROM scored_pairs GROUP BY ALL HAVING count(*) = 1) "
        "ORDER BY score LIMIT 1"
    )
    lines = {row["what"]: row for row in rows("why", "--with", f"pair={worst['pair_key']}")}
    assert lines["sentence_b"]["pair"] == worst["sentence_b"]
    lead = lines.pop("score")["lead"]
    assert sum(row["lead"] or 0 for row in lines.values()) == pytest.approx(lead)
    assert lead < 0
    with pytest.raises(ConRPGError, match="no variable pear"):
        rows("why", "--with", "pear=1")


def test_other_weights_foretell_the_selection(stages_alone):
    before = {row["pair_key"] for row in sql("FROM selected_pairs")}
    changes = rows("other_weights", "--with", "weights=lexical_diversity:-3, generation_ab:2")
    weights = "ranking.weights={lexical_diversity: -3, generation_ab: 2}"
    conrpg("run", "--name", "village", "--set", weights, "--until", "selected_pairs")
    after = {row["pair_key"] for row in sql("FROM selected_pairs")}
    assert {r["pair_key"] for r in changes if r["change"] == "added"} == after - before != set()
    assert {r["pair_key"] for r in changes if r["change"] == "dropped"} == before - after
    with pytest.raises(ConRPGError, match="no feature lexical"):
        rows("other_weights", "--with", "weights=lexical:1")


def test_a_pair_leads_back_to_its_line(finished):
    [pair] = sql("FROM selected_pairs WHERE source_a = 'original' LIMIT 1")
    found = rows("origin", "--with", f"pair={pair['pair_key']}")
    line = int(found[0]["origin"].removeprefix("village.jsonl:"))
    assert " ".join(row["sentence"] for row in found) in tiny.documents()[line - 1]
    assert [row["sentence"] for row in found if row["sentence_a"]] == [pair["sentence_a"]]


def test_queries_across_corpora_and_into_a_run_in_progress(stages_alone, tmp_path):
    conrpg(
        "run", write_jsonl(tmp_path / "main.jsonl", tiny.documents(5)), "--until", "corpus_shards"
    )
    counts = rows("SELECT corpus, count(*) AS n FROM documents GROUP BY ALL ORDER BY n")
    assert counts == [{"corpus": "main", "n": 5}, {"corpus": "village", "n": 80}]
    with pytest.raises(ConRPGError, match="several corpora"):
        rows("funnel")

    whole = len(sql("FROM candidates"))
    for name in ("main", "village"):
        part = Corpus(name).output("candidates", "0" * 16).part("candidates")
        part.parent.mkdir(parents=True)
        pl.DataFrame({"sentence": ["So far."]}).write_parquet(part)
        with Corpus(name).lock():
            assert sql("FROM running.candidates", name) == [{"sentence": "So far."}]
    assert sql("FROM candidates", "main") == [{"sentence": "So far."}]
    assert len(sql("FROM candidates")) == whole


def test_the_shell_reads_a_script_or_a_terminal(finished):
    script = "CREATE TABLE t AS SELECT ';' AS x;\nFROM\nt; SELECT count(*) AS n FROM documents"
    assert rows(stdin=script)[-2:] == [{"x": ";"}, {"n": 80}]

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"FROM nowhere;\nSELECT 6 *\n7 AS answer;\nweights\nquit\n")
    program = "from conrpg_assets.cli.main import main; main()"
    command = [sys.executable, "-c", program, "sql", "--json"]
    result = subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=60)
    assert '{"answer": 42}' in result.stdout
    assert "lexical_diversity" in result.stdout
    assert "nowhere" in result.stderr


def test_an_assets_page_has_its_rows_schema_and_lineage(finished):
    import dagster as dg

    def metadata(asset):
        event = instance().get_latest_materialization_event(dg.AssetKey(asset))
        return {name: one.value for name, one in event.asset_materialization.metadata.items()}

    page = metadata("selected_pairs")
    assert page["dagster/partition_row_count"] == len(sql("FROM selected_pairs"))
    assert page["sample"].records[0].data["sentence_a"] == sql("best_pairs")[0]["sentence_a"]
    assert page["seconds"] >= 0
    assets = ["corpus_shards", "candidates", "scored_pairs", "ranking_weights", "selected_pairs"]
    columns = {a: {c.name for c in metadata(a)["dagster/column_schema"].columns} for a in assets}
    for asset in assets[1:]:
        lineage = metadata(asset)["dagster/column_lineage"].deps_by_column
        origins = [(d.asset_key.path[0], d.column_name) for deps in lineage.values() for d in deps]
        known = [(parent, name) for parent, name in origins if parent in columns]
        assert known
        assert all(name in columns[parent] for parent, name in known)


def test_the_plan_names_what_a_run_then_computes(finished, tmp_path):
    def plan(*arguments):
        steps = map(json.loads, conrpg("plan", *arguments, "--json").splitlines())
        return {step["asset"]: step for step in steps if not step["cached"]}

    assert plan("--name", "village") == {}
    due = plan("--name", "village", "--set", "selection.rho=0.5")
    assert {asset: step["reason"] for asset, step in due.items()} == {
        "selected_pairs": "selection.rho changed",
        "paraphrase_model": "selected_pairs changed",
        "finetuned_model": "paraphrase_model changed",
        "evaluation": "paraphrase_model, finetuned_model changed",
    }
    size = (Corpus("village").model / "model.safetensors").stat().st_size
    assert size < due["paraphrase_model"]["bytes"] < 10 * size
    assert Corpus("village").last_request().overrides == {}
