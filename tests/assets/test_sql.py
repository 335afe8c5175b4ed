import math
from collections import Counter

import duckdb
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from conrpg_assets.store.corpus import Corpus
from conrpg_assets.store.tables import query
from tests import tiny
from tests.assets.conftest import conrpg, sql, write_jsonl

SCORES = st.integers(-3, 3).map(float) | st.sampled_from([math.nan, math.inf, None])
PAIRS = st.dictionaries(st.tuples(st.sampled_from("abcd"), st.sampled_from("pqrstuvw")), SCORES)


def plain_selection(pairs, per_context, budget):
    usable = [(-s, *name) for name, s in pairs.items() if s is not None and math.isfinite(s)]
    first_copies = {
        key: (score, key, context) for score, context, key in sorted(usable, reverse=True)
    }
    places, ranked = Counter(), []
    for score, key, context in sorted(first_copies.values()):
        places[context] += 1
        if places[context] <= per_context:
            ranked.append((places[context], score, key, context))
    return {(context, key) for *_, key, context in sorted(ranked)[:budget]}


@given(PAIRS, st.integers(1, 3), st.integers(0, 8))
def test_selection_equals_a_plain_loop(pairs, per_context, budget):
    rows = [(*name, "teacher", score) for name, score in pairs.items()]
    schema = {"context_id": str, "pair_key": str, "source": str, "score": float}
    with duckdb.connect() as database:
        database.register("scored_pairs", pl.DataFrame(rows, schema=schema, orient="row"))
        database.execute(
            "CREATE VIEW refused AS SELECT * EXCLUDE (score), 'barred' AS reason "
            "FROM scored_pairs WHERE pair_key = 'w'"
        )
        parameters = {"per_context": per_context, "budget": budget}
        outcomes = database.execute(query("selection"), parameters).fetchall()
    assert len(outcomes) == len(pairs)
    kept = {(context, key) for context, key, _, outcome in outcomes if outcome == "kept"}
    allowed = {name: score for name, score in pairs.items() if name[1] != "w"}
    assert kept == plain_selection(allowed, per_context, budget)


def test_a_pair_and_its_mirror_image_share_a_key():
    rows = [("c1", 1, "x"), ("c1", 2, "y"), ("c2", 1, "y"), ("c2", 2, "x"), ("c2", 3, "z")]
    frame = pl.DataFrame(rows, schema=["context_id", "rank", "wording"], orient="row")
    with duckdb.connect() as database:
        database.execute(query("macros"))
        database.register("candidates", frame.with_columns(sentence="wording", source=pl.lit("")))
        keys = {row[1] + row[2]: row[-1] for row in database.sql(query("pairs")).fetchall()}
    assert keys.keys() == {"xy", "yx", "yz", "xz"}
    assert keys["xy"] == keys["yx"]
    assert len(set(keys.values())) == 3


def test_rho_sets_the_pairs_per_context(stages_alone):
    conrpg("run", "--name", "village", "--set", "selection.rho=2.5", "--until", "selected_pairs")
    sizes = [
        row["n"] for row in sql("SELECT count(*) AS n FROM selected_pairs GROUP BY context_id")
    ]
    assert max(sizes) == 3
    assert sum(sizes) <= 2.5 * (60 + 20)


def test_a_contexts_neighbours_come_from_its_own_document_in_order(finished):
    documents = tiny.documents()
    rows = sql("FROM decoded_contexts JOIN contexts USING (context_id, sentence)")
    assert len(rows) == 60
    for row in rows:
        left, right = row["left_sentences"] or [], row["right_sentences"] or []
        assert any(" ".join([*left, row["sentence"], *right]) in text for text in documents)
        assert len(" ".join(left).split()) >= min(16, row["word_offset"])
        assert bool(right) == (row["position"] < 7)


def test_ingest_drops_duplicates_and_splits_by_document(finished, tmp_path):
    documents = [f"{text} All rights reserved." for text in tiny.documents(30)]
    path = write_jsonl(tmp_path / "posts.jsonl", [*documents, documents[0], "", "Alone here."])
    conrpg("run", path, "--set", "ingest.validation_share=0.3", "--until", "corpus_shards")
    metrics = Corpus("posts").current()["corpus_shards"].manifest["metrics"]
    assert [metrics[f"documents.{k}"] for k in ("kept", "duplicate", "empty")] == [31, 1, 1]
    assert metrics["sentences.no_neighbours"] == 1
    contexts = sql("FROM contexts", "posts")
    splits = {(row["document_id"], row["split"]) for row in contexts}
    assert len(splits) == 30
    assert 3 < sum(split == "validation" for _, split in splits) < 16
    assert [row["split"] for row in contexts if row["sentence"] == "All rights reserved."] == [
        "train"
    ]
    joined = "SELECT string_agg(sentence, ' ' ORDER BY position) AS text FROM sentences"
    assert {row["text"] for row in sql(f"{joined} GROUP BY document_id", "posts")} == {
        *documents,
        "Alone here.",
    }
