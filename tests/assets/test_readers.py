import json

import pytest
from xopen import xopen

from conrpg_assets.readers import files
from conrpg_assets.readers.corpus_files import skipped_files
from conrpg_assets.readers.documents import read_documents
from conrpg_assets.readers.preferences import read_preferences
from conrpg_assets.settings.schema import Settings
from conrpg_models.errors import ConRPGError
from tests import tiny

TEXTS = ["Zoë\u2019s café opens early. It costs €5.\nA new paragraph.", "Another one. It is short."]
LINES = "".join(json.dumps({"Text": text}, ensure_ascii=False) + "\n\n" for text in TEXTS)


def texts(path):
    return [document.text for document in read_documents([str(path)], Settings())]


@pytest.mark.parametrize("name", ["a.jsonl", "a.JSONL", "a.jsonl.gz", "a.jsonl.zst", "a.ndjson.xz"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_compression_encoding_and_case_do_not_matter(tmp_path, name, encoding):
    with xopen(tmp_path / name, "wb", threads=0) as stream:
        stream.write(LINES.replace("\n", "\r\n").encode(encoding))
    assert texts(tmp_path / name) == texts(tmp_path) == TEXTS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_encoding_sample_may_end_anywhere(tmp_path, monkeypatch, encoding):
    (tmp_path / "a.txt").write_text("東京 é\n" * 40, encoding=encoding)
    for size in range(60, 80):
        monkeypatch.setattr(files, "_SAMPLE_BYTES", size)
        assert list(files.read_lines(tmp_path / "a.txt")) == ["東京 é"] * 40


def test_wrapped_lines_are_joined_and_headings_are_not(tmp_path):
    (tmp_path / "a.txt").write_text(
        "Chapter One\nThe first line of this paragraph runs on until it reaches\n"
        "Paris, and then\nit stops.\n\nA second paragraph.\n"
    )
    assert texts(tmp_path / "a.txt") == [
        "Chapter One\nThe first line of this paragraph runs on until it reaches Paris, and then it "
        "stops.\nA second paragraph."
    ]


def test_a_long_text_file_becomes_several_documents_and_loses_nothing(tmp_path):
    sentences = tiny.sentences(1500)
    (tmp_path / "a.txt").write_text("\n".join(sentences))
    pieces = texts(tmp_path / "a.txt")
    assert len(pieces) == 4
    assert " ".join(pieces).split() == " ".join(sentences).split()


def test_half_an_emoji_is_replaced(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "Nice \\ud83d"}')
    assert texts(tmp_path / "a.jsonl") == ["Nice \ufffd"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.jsonl",
            b'{"note": "a", "id": 1}',
            "no field 'text'. It has: note, id.*ingest.text_field",
        ),
        ("a.csv", b'id,text\n1,"Never closed\n2,Next', "line 2: .*Check its quotes"),
        ("a.json", b'[{"text": "a"}, {"te', "Cannot read"),
        ("a.zip", b"PK\x03\x04", "Cannot read"),
        ("a.jsonl.gz", b"\x1f\x8b\x08\x00\x00\x00", "Cannot read"),
        ("a.pdf", b"%PDF", "not in a corpus format"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ConRPGError, match=message):
        texts(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'sentence,better,worse\n"Hi, you",Hello,Bye\n'),
        ("a.csv", 'Labels\n\n"Worse"; Better ;Sentence\r\n;;\r\nBye;Hello;"Hi,\nyou"\r\n'),
        ("a.tsv", "id\tsentence\tbetter\tworse\n1\tHi, you\tHello\tBye"),
        ("a.jsonl", '{"sentence": "Hi, you", "better": "Hello", "worse": "Bye"}'),
    ],
)
def test_preferences_read_the_same_in_any_form(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert read_preferences(tmp_path / name) == [("Hi, you", "Hello", "Bye")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,c\n1,2,3", "no header with the columns sentence, better, worse"),
        ("sentence,better,worse\nHi, you,Hello,Bye", "line 2: more cells than the header"),
        ("sentence,better,worse\nHi,,Bye", "line 2: better is empty"),
        ("sentence,better,worse", "no triples"),
    ],
)
def test_bad_preferences_are_refused(tmp_path, content, message):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(ConRPGError, match=message):
        read_preferences(tmp_path / "a.csv")


def test_a_title_above_a_long_paragraph_stays_apart(tmp_path):
    text = "A title that is as long as a wrapped line would be, or nearly\n" + "Words go on. " * 20
    (tmp_path / "a.jsonl").write_text(json.dumps({"text": text}))
    assert texts(tmp_path / "a.jsonl") == [text.strip()]


def test_a_folder_leaves_out_hidden_files_our_home_and_other_formats(home, tmp_path):
    for name in ("a.txt", "sub/b.txt", ".git/c.txt", "home/d.txt", "e.pdf"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    assert texts(tmp_path) == ["a.txt", "sub/b.txt"]
    assert skipped_files([str(tmp_path)]) == [tmp_path / "e.pdf"]
