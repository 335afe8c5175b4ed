import csv
import json

import datasets
import duckdb
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from conrpg_assets.sharing.report import marked_changes
from conrpg_assets.stages import training
from conrpg_assets.store.corpus import Corpus
from conrpg_assets.store.tables import connect
from conrpg_models.errors import ConRPGError
from tests import tiny
from tests.assets.conftest import conrpg, sql, write_jsonl

PERSONAL = [
    "Write to zoë.o+news@mail.example.org today.",
    "Write to ann@example. com today.",
    "Call 555-0199.",
    "Call (202) 555-0143 or not.",
    "Call 202.555.0143 now.",
    "Ring +44 20 7946 0958.",
    "Ring 020 2019-2020 now.",
    "Ring 01 99 00 12 34.",
    "Tel:2025550143",
    "Call 800 555 1000 now.",
    "My card is 4111 1111 1111 1111.",
    "My card is 4111111111111111, thanks.",
    "Use 3782-822463-10005 to pay.",
]
IMPERSONAL = [
    "The war lasted 1939\u20131945.",
    "Bach (1685-1750) wrote it.",
    "1990-1995 was calm.",
    "It cost $1,234,567.89 in all.",
    "Pi is 3.14159265 or so.",
    "It was due on 2021-03-04 at noon.",
    "It was due on 04/03/2021.",
    "About 12 000 000 people came.",
    "Between 500-1000 people came.",
    "Follow @example. Then meet me @ 5.",
]


def test_what_counts_as_personal():
    with connect({}) as database:
        database.register("texts", pl.DataFrame({"text": PERSONAL + IMPERSONAL}))
        found = database.sql("SELECT text FROM texts WHERE is_personal(text)").pl()["text"]
    assert found.to_list() == PERSONAL


def test_personal_data_reaches_neither_the_seed_model_nor_the_selection(
    stages_alone, tmp_path, monkeypatch
):
    texts = [text.replace("basket", "a@b.org") for text in tiny.documents()]
    trained_on, real = [], training.Levels
    monkeypatch.setattr(training, "Levels", lambda pairs: trained_on.extend(pairs) or real(pairs))
    options = ["--profile", "smoke", "--set", "reuse=village", "--until", "selected_pairs"]
    conrpg("run", write_jsonl(tmp_path / "mail.jsonl", texts), *options)
    holding = "WHERE 'a@b.org' IN sentence_a || sentence_b"
    [counted] = [row["count"] for row in sql("funnel", "mail") if row["outcome"] == "personal_data"]
    assert counted >= len(sql(f"FROM scored_pairs {holding}", "mail")) > 0
    assert not sql(f"FROM selected_pairs {holding}", "mail")
    assert trained_on
    assert "a@b.org" not in str(trained_on)


@pytest.fixture
def awkward(finished):
    """The selected pairs begin with text that other programs would run."""
    [part] = Corpus("village").current()["selected_pairs"].parts("selected_pairs")
    pairs = pl.read_parquet(part, glob=False)
    pairs[0, "sentence_a"] = '=1+1 <script>alert("é")</script>, {{ 7 * 7 }}'
    pairs.write_parquet(part)
    return pairs


def test_every_export_holds_the_pairs(awkward, tmp_path):
    expected = awkward["sentence_a"].to_list()
    for name in ("pairs.jsonl", "pairs.parquet", "Pairs.CSV", "pairs.duckdb", "set", "set"):
        conrpg("export", "--output", tmp_path / name)

    def load(*arguments, **options):
        found = datasets.load_dataset(*arguments, cache_dir=str(tmp_path / "cache"), **options)
        return list(found["train"]["sentence_a"])

    assert load(str(tmp_path / "set")) == expected
    assert load("json", data_files=str(tmp_path / "pairs.jsonl")) == expected
    assert load("parquet", data_files=str(tmp_path / "pairs.parquet")) == expected
    with (tmp_path / "Pairs.CSV").open(encoding="utf-8-sig") as stream:
        rows = list(csv.DictReader(stream))
    assert [row["sentence_a"] for row in rows] == [f"'{expected[0]}", *expected[1:]]
    assert [float(row["score"]) for row in rows] == awkward["score"].to_list()
    with duckdb.connect(tmp_path / "pairs.duckdb") as database:
        assert database.table("selected_pairs").pl().equals(awkward)
    assert f"{len(awkward)} pairs" in (tmp_path / "pairs.jsonl.md").read_text()


def test_an_export_overwrites_nothing_else(finished, tmp_path):
    mine = write_jsonl(tmp_path / "mine.jsonl", ["Precious."])
    with pytest.raises(ConRPGError, match="is no earlier export"):
        conrpg("export", "--output", mine)
    with pytest.raises(ConRPGError, match=r"Cannot export as \.xlsx"):
        conrpg("export", "--output", tmp_path / "pairs.xlsx")
    with pytest.raises(ConRPGError, match="Cannot write"):
        conrpg("export", "--output", mine / "pairs.csv")
    assert json.loads(mine.read_text()) == {"text": "Precious."}


def test_the_report_needs_nothing_else_and_shows_text_as_text(awkward, page, tmp_path):
    conrpg("report", "--output", tmp_path / "report.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.locator("script").count() == 0
    assert awkward["sentence_a"][0] in page.inner_text(".pairs")
    assert page.evaluate("[...document.images].map(one => one.naturalWidth > 0)") == [True, True]
    assert page.locator(".passed").count() == 8
    assert page.locator("mark").count() > 20


def test_changed_words_are_marked():
    assert marked_changes("A big dog.", "A large dog.")[1] == [
        ("A", False),
        (" large", True),
        (" dog.", False),
    ]


@given(st.text(), st.text())
def test_marking_loses_no_text(first, second):
    marked = ["".join(piece for piece, _ in side) for side in marked_changes(first, second)]
    assert marked == [first, second]
