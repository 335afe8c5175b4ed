import csv
import io
import json

import pytest

from conrpg_assets.store.corpus import Corpus
from conrpg_models.errors import ConRPGError
from tests import tiny
from tests.assets.conftest import conrpg

FIRST, SECOND = tiny.sentences(2, seed=7)


def objects(printed):
    return [json.loads(line) for line in printed.splitlines()]


def test_one_result_for_each_line(finished, tmp_path):
    lines = [FIRST, SECOND, "", "Zoë paints a boat."]
    (tmp_path / "in.txt").write_text("\n".join(lines), encoding="utf-16")
    results = objects(conrpg("paraphrase", "--input", tmp_path / "in.txt", "-n", 2, "--json"))
    assert [result["source"] for result in results] == lines
    assert [len(result["paraphrases"]) for result in results] == [2, 2, 0, 2]
    piped = conrpg("paraphrase", "--model", Corpus("village").model, stdin=lines[0])
    assert piped.count("->") == 3


def test_a_markdown_file_is_one_document(finished, tmp_path):
    layout = "# Title\n\n> {}\n\n1. {}\n\n| a | b |\n|---|---|\n| The boat | sinks. |\n"
    (tmp_path / "page.md").write_text(layout.format(FIRST, SECOND))
    alone = objects(conrpg("paraphrase", "-n", 1, "--json", stdin=f"{FIRST}\n{SECOND}"))
    expected = layout.format(*(result["paraphrases"][0]["text"] for result in alone))
    assert conrpg("paraphrase", "--input", tmp_path / "page.md") == expected


def test_a_column_is_paraphrased_and_the_others_are_kept(finished, tmp_path):
    text = f'My intents\n\nid;Text;label\n007;{FIRST};"a;b"\n008;;none\n'
    (tmp_path / "in.csv").write_text(text, encoding="utf-16")
    printed = conrpg("paraphrase", "--input", tmp_path / "in.csv", "--column", "text", "-n", 2)
    rows = list(csv.DictReader(io.StringIO(printed), delimiter=";"))
    assert [(row["id"], row["label"], row["paraphrase_rank"]) for row in rows] == [
        ("007", "a;b", "0"),
        ("007", "a;b", "1"),
        ("007", "a;b", "2"),
        ("008", "none", "0"),
    ]
    assert rows[0]["Text"] == FIRST
    assert len({row["Text"] for row in rows}) == 4
    assert "no words" in rows[3]["paraphrase_note"]


def test_a_field_of_json_lines_keeps_the_others_types(finished, tmp_path):
    (tmp_path / "in.jsonl").write_text(json.dumps({"q": FIRST, "tags": [1, None]}))
    rows = objects(conrpg("paraphrase", "--input", tmp_path / "in.jsonl", "--column", "q"))
    assert [row["tags"] for row in rows] == [[1, None]] * 4
    assert len({row["q"] for row in rows}) == 4


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("text,label\nHello.,a", [], "For a table, add --column"),
        ("text,label\nHello.,a", ["--column", "question"], "question"),
        ("text,Text\nHello.,a", ["--column", "text"], "two columns with one name"),
        ("text,paraphrase_rank\nHello.,1", ["--column", "text"], "already has the column"),
    ],
)
def test_table_mistakes_are_explained(home, tmp_path, content, arguments, message):
    (tmp_path / "in.csv").write_text(content)
    with pytest.raises(ConRPGError, match=message):
        conrpg("paraphrase", "--input", tmp_path / "in.csv", *arguments)
