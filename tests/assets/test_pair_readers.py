import gzip
import json

import polars as pl
import pytest

from conrpg_assets.readers.outputs import outputs_for
from conrpg_assets.readers.pairs import read_cases
from conrpg_models.errors import ConRPGError
from conrpg_models.metrics import Case

A, B, C, D = "Is the café open?", "Can I go in, now?", "Where is it?", "How do I find it?"
EXPECTED = [Case(A, (B,)), Case(C, (D,))]
FILES = {
    "quora_duplicate_questions.tsv": "id\tqid1\tqid2\tquestion1\tquestion2\tis_duplicate\n"
    f'0\t1\t2\t"Is the\ncafé open?"\t{B}\t1\n1\t1\t3\t{A}\t\t0\n2\t3\t4\t{C}\t{D}\t1\n',
    "dev.tsv": f"1\t{A}\t{B}\t7\n0\t{A}\t{C}\t8\n1\t{C}\t{D}\t9\n",
    "Twitter_URL_Corpus_test.txt": f'{A} \t{B} \t(4,6)\turl\n"{A}\t{C}\t(3,6)\turl\n'
    f"{C}\t{D}\t(6, 6)\turl\n",
    "word_alignments.txt": f"{A}\t{B}\t0-0 1-2\n{C}\t{D}\t\n",
    "part-00000": f"q:{A}\ta:Yes.\tq:{B}\nq:Alone?\nq:{C}\tq:{D}\n",
    "pairs.txt": f"\n{A}\t{B}\n\n{C}\t{D}\n",
    "saved.CSV": f'My pairs;;\n\n Source ;TARGET;Label\r\n{A};{B};TRUE\r\n;;\r\n{C};"{D}";yes\r\n',
    "rows.jsonl": json.dumps({"Source": A, "references": [B]})
    + "\n\n"
    + json.dumps({"source": C, "references": D}),
    "captions_val.json": json.dumps(
        {"annotations": [{"image_id": i % 2, "caption": t} for i, t in enumerate([A, C, B, D])]},
        indent=1,
    ),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_pairs(tmp_path, name, encoding):
    (tmp_path / name).write_bytes(FILES[name].encode(encoding))
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress(FILES[name].encode(encoding)))
    assert list(read_cases(tmp_path / name)) == EXPECTED
    assert list(read_cases(tmp_path / f"{name}.gz")) == EXPECTED


def test_a_cut_character_does_not_garble_the_others(tmp_path):
    (tmp_path / "dev.tsv").write_bytes(f"1\t{A}\tIs it Mars".encode() + b"\xe2\x80?")
    assert list(read_cases(tmp_path / "dev.tsv")) == [Case(A, ("Is it Mars\ufffd?",))]


def test_parquet_and_named_columns(tmp_path):
    frame = pl.DataFrame({"Mine": [A, A, C], "Theirs": [B, C, D], "label": [1, 0, 1]})
    frame.write_parquet(tmp_path / "t.parquet")
    frame.write_csv(tmp_path / "t.csv")
    frame.write_csv(tmp_path / "t.tsv", separator="\t")
    for name in ("t.parquet", "t.csv", "t.tsv"):
        assert list(read_cases(tmp_path / name, ["mine", " THEIRS"])) == EXPECTED
        with pytest.raises(ConRPGError, match=r"(?si)theirs.*--columns"):
            list(read_cases(tmp_path / name))


@pytest.mark.parametrize(("first", "second"), [("val.q1", "val.q2"), ("test.txt", "ref.txt")])
def test_two_files_line_by_line(tmp_path, first, second):
    (tmp_path / first).write_text(f"{A}\n{C}\n\n")
    (tmp_path / second).write_text(f"{B}\n{D}")
    assert list(read_cases(tmp_path / first)) == EXPECTED
    (tmp_path / second).write_text(B)
    with pytest.raises(ConRPGError, match="differ in their number of lines"):
        list(read_cases(tmp_path / first))


def test_sentences_alone_have_no_references(tmp_path):
    (tmp_path / "mine.txt").write_text(f"{B}\n\n{C}\n")
    (tmp_path / "mine.csv").write_text(f'Source,id\n"{B}",1\n{C},2\n')
    for name in ("mine.txt", "mine.csv"):
        assert list(read_cases(tmp_path / name)) == [Case(B), Case(C)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "source,target\n", "has no rows"),
        ("a.csv", "source,target\nHi,Hello\nBye,\n", "line 3: some rows have a reference"),
        ("a.csv", "source,target,label\nHi,Hello,3.5\n", "line 2: label is '3.5'"),
        ("a.jsonl", '{"source": "Hi", "references": [4]}', "line 1: a sentence is not text"),
        ("a.json", '{"annotations": ["Hi"]}', "neither JSON Lines nor"),
        ("a.parquet", "Hi", "Cannot read"),
        ("a.tsv", "One of them\tAnother\tA third\n", "Cannot tell which columns"),
        ("a.tsv", "First text\tSecond text\nIs it open?\tCan I go in?\n", "Cannot tell which"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(ConRPGError, match=message):
        list(read_cases(tmp_path / name))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("o.txt", f"\n{D}\n\n"),
        ("o.csv", f"Source;Output\n{A.lower()};\n{C};{D}"),
        ("o.jsonl", '{"output": null}\n' + json.dumps({"output": D})),
        ("o.jsonl", '{"paraphrases": []}\n' + json.dumps({"paraphrases": [{"text": D}]})),
    ],
)
def test_outputs_are_matched_by_position(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert outputs_for([A, C], tmp_path / name, is_cut=False) == ["", D]
    assert outputs_for([A], tmp_path / name, is_cut=True) == [""]
    for sources in ([A], [A, C, A, A]):
        with pytest.raises(ConRPGError, match=f"outputs for {len(sources)} rows"):
            outputs_for(sources, tmp_path / name, is_cut=False)


def test_outputs_in_another_order_are_refused(tmp_path):
    (tmp_path / "o.csv").write_text(f"source,output\n{C},{D}\n{A},x\n")
    with pytest.raises(ConRPGError, match="Row 1 of"):
        outputs_for([A, C], tmp_path / "o.csv", is_cut=False)
