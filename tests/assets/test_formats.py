import csv
import gzip
import io
import json
import random
import resource
import subprocess
import sys
import textwrap
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from conrpg_assets.readers.documents import read_documents
from conrpg_assets.readers.layout import documents_in
from conrpg_assets.settings.schema import Settings
from conrpg_models.errors import ConRPGError
from tests import tiny
from tests.assets.conftest import conrpg, sql, write_jsonl

TEXTS = [f'Zoë said, "No; never." {text}' for text in tiny.documents(4)]
GERMAN = "Der Bäcker kauft heute {} neue Körbe. Danach fährt er mit dem Rad nach Hause und schläft."


def texts(*sources):
    return [one.text for one in read_documents(list(map(str, sources)), Settings())]


def ingest(*sources, settings=()):
    options = [part for one in settings for part in ("--set", one)]
    conrpg(
        "run", *sources, "--name", "new", "--profile", "smoke", "--until", "corpus_shards", *options
    )
    rows = sql("FROM funnel_counts WHERE unit = 'documents' AND count > 0", "new")
    return {row["outcome"]: row["count"] for row in rows}


def table(header, separator=",", above=()):
    rows = [[str(n), text][-len(header) :] for n, text in enumerate(TEXTS)]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([*above, header, *rows])
    return text.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", table(["id", "TEXT"])),
        ("a.csv", table(["id", "Content"], ";", [["My posts, 2020"], [], ["", ""]])),
        ("a.csv", table(["n", "Review"], ";", [["Reviews"]])),
        ("a.csv", table(["text"])),
        ("a.csv", table(["id", "text"]).partition("\n")[2]),
        ("a.tsv", table(["id", "body"], "\t")),
        ("a.json", json.dumps(TEXTS, ensure_ascii=False)),
        ("a.json", json.dumps([{"id": 1.5, "Story": text} for text in TEXTS], indent=2)),
        ("a.json", json.dumps({"tags": ["a"], "data": [{"text": text} for text in TEXTS]})),
        ("a.json", "\n".join(json.dumps({"text": text}) for text in TEXTS)),
        ("a.jsonl", json.dumps([{"text": text} for text in TEXTS], indent=1)),
        ("a.txt", "\r\n".join(TEXTS) + "\r\n\r\n"),
    ],
)
def test_text_formats_give_the_same_documents(tmp_path, name, content, encoding):
    (tmp_path / name).write_bytes(content.encode(encoding))
    assert texts(tmp_path / name) == TEXTS


def test_binary_formats_archives_patterns_and_data_sets(tmp_path, monkeypatch):
    (folder := tmp_path / "set").mkdir()
    pl.DataFrame({"Text": TEXTS}).write_parquet(parquet := folder / "train.parquet")
    (tmp_path / "a.parquet.gz").write_bytes(gzip.compress(parquet.read_bytes()))
    book = openpyxl.Workbook()
    for row in [["Posts"], [], ["id", "Text"], *enumerate(TEXTS)]:
        book.active.append(list(row))
    book.create_sheet("Empty")
    book.save(tmp_path / "a.xlsx")
    with ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(tmp_path / "a.xlsx", "inner/a.xlsx")
        archive.writestr("__MACOSX/._a.txt", "Junk")
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    names = ["a.parquet.gz", "a.xlsx", "a.zip", "s*/**/*.parquet"]
    for source in [*(tmp_path / name for name in names), f"hf:{folder}"]:
        assert texts(source) == TEXTS


def test_a_long_cell_and_a_lone_object(tmp_path):
    (tmp_path / "a.csv").write_text(f"text\n{(long := 'Word ' * 50_000 + 'end.')}")
    (tmp_path / "b.json").write_text(json.dumps({"text": "Hi.", "by": [{"id": 1}]}, indent=1))
    assert texts(tmp_path) == [long, "Hi."]


def test_two_columns_of_prose_need_a_choice(tmp_path):
    (tmp_path / "a.jsonl").write_text(json.dumps({"question": TEXTS[0], "answer": TEXTS[1]}))
    with pytest.raises(ConRPGError, match=r"It has: question, answer.*ingest\.text_field"):
        texts(tmp_path / "a.jsonl")


def test_markdown_gives_its_prose(tmp_path):
    (tmp_path / "a.md").write_text(
        "---\ntitle: T\n---\n# Head\n\nSee *the* [docs](http://x)\nfor `more`. ![alt](a.png)\n\n"
        "```\ncode()\n```\n\n- an item\n\n|a|\n|-|\n|b|\n"
    )
    assert texts(tmp_path) == ["See the docs for more.\nan item"]


@given(st.integers(0, 10**6), st.integers(60, 100))
def test_each_layout_gives_the_right_documents(seed, width):
    documents = [tiny.sentences(random.Random(seed + n).randint(5, 9), seed + n) for n in range(6)]
    joined = list(map(" ".join, documents))

    def found(text):
        return [text for _, text in documents_in(text.splitlines(), "auto")]

    assert found("\n".join(joined)) == joined
    by_sentence = list(map("\n".join, documents))
    assert found("\n\n".join(by_sentence)) == by_sentence
    assert found("\n\n".join(textwrap.fill(text, width) for text in joined)) == ["\n".join(joined)]


def test_bad_records_are_set_aside_up_to_a_share(stages_alone, tmp_path):
    (folder := tmp_path / "corpus").mkdir()
    (folder / "prices.csv").write_text("id,price\n1,2")
    file = write_jsonl(folder / "a.jsonl", [*tiny.documents(60), "Yes. " + "a" * 30_000])
    file.write_text(file.read_text() + '{"text": 5}\n{"text": "cut\n' + "[" * 10**5)
    assert ingest(folder) == {"kept": 61, "bad_record": 3, "no_text_column": 1}
    origins = [row["origin"] for row in sql("FROM bad_records", "new")]
    assert origins == ["a.jsonl:62", "a.jsonl:63", "a.jsonl:64", "prices.csv"]
    assert [row["count"] for row in sql("funnel", "new") if row["outcome"] == "too_long"] == [1]
    with pytest.raises(ConRPGError, match=r"3 of 65 records are bad, such as a\.jsonl:62"):
        ingest(folder, settings=["ingest.max_bad_share=0.01"])


def web_page(text):
    menu = "<nav><a href=/>Home</a> <a href=/shop>Please visit our shop for more offers.</a></nav>"
    return f"<html><body>{menu}<article><p>{text}</p></article><script>run()</script></body></html>"


@pytest.fixture
def archive(tmp_path):
    story = " ".join(tiny.sentences(30, seed=1))
    pages = [story, f"{story} One more line.", " ".join(map(GERMAN.format, range(5))), "Log in"]
    with (path := tmp_path / "a.warc.gz").open("wb") as stream:
        writer = WARCWriter(stream)
        for number, text in enumerate(pages):
            http = StatusAndHeaders("200 OK", [("Content-Type", "text/html")], protocol="HTTP/1.1")
            body = io.BytesIO(
                web_page(text).replace("Please", "" if number < 3 else "<!--").encode()
            )
            writer.write_record(
                writer.create_warc_record(
                    f"http://example.org/{number}", "response", body, http_headers=http
                )
            )
        wet = io.BytesIO(f"Home\nAbout us\n{TEXTS[0]}\nShare this".encode())
        writer.write_record(writer.create_warc_record("http://example.org/wet", "conversion", wet))
    return path, story


def test_web_text_is_cleaned_and_counted(stages_alone, archive, tmp_path):
    (tmp_path / "page.html").write_text(web_page(other := " ".join(tiny.sentences(20, seed=9))))
    counts = ingest(archive[0], tmp_path / "page.html")
    assert counts == {"kept": 3, "near_duplicate": 1, "other_language": 1, "boilerplate": 1}
    text = "string_agg(sentence, ' ' ORDER BY position) AS text"
    kept = f"SELECT {text} FROM sentences GROUP BY document_id"
    assert {row["text"] for row in sql(kept, "new")} == {archive[1], TEXTS[0], other}


def test_a_cut_off_archive_is_refused(archive, tmp_path):
    packed = archive[0].read_bytes()
    for name, content in (("cut.warc.gz", packed), ("cut.warc", gzip.decompress(packed))):
        (tmp_path / name).write_bytes(content[:-100])
        with pytest.raises(ConRPGError, match="cut off"):
            texts(tmp_path / name)


def test_a_wet_file_whose_lengths_are_wrong_loses_no_text(tmp_path):
    pages = [TEXTS[0], "Ääh, " * 50, TEXTS[1]]
    header = "WARC/1.0\nWARC-Type: conversion\nContent-Length: {}\n\n"
    content = "".join(f"{header.format(len(page))}{page}\n" for page in pages).encode()
    (file := tmp_path / "a.warc.wet").write_bytes(content)
    assert texts(file) == [f"{page}\n" for page in pages]
    file.write_bytes(content[:-20])
    with pytest.raises(ConRPGError, match="cut off in record 3"):
        texts(file)


def test_the_english_backbone_refuses_german_and_a_new_model_learns_it(stages_alone, tmp_path):
    file = write_jsonl(tmp_path / "de.jsonl", map(GERMAN.format, range(40)))
    options = ["--profile", "smoke", "--until", "context_lm", "--set", "ingest.language=de"]
    with pytest.raises(ConRPGError, match="in the language 'de'"):
        conrpg("run", file, *options, "--set", "backbone.checkpoint=facebook/bart-base")
    assert "validation loss" in conrpg("run", file, *options)


def test_huge_inputs_are_refused_within_a_cap_on_memory_and_time(tmp_path):
    (tmp_path / "line.txt.gz").write_bytes(gzip.compress(b"a" * 2**20) * 2000)
    (tmp_path / "lines.txt.gz").write_bytes(gzip.compress(b"\n" * 2**20) * 500)
    with ZipFile(tmp_path / "zeros.zip", "w", ZIP_DEFLATED) as zipped:
        zipped.writestr("a.txt", bytes(130 * 2**20))
    program = """
import sys
from conrpg_assets.readers.documents import *
for path in sys.argv[1:]:
    try: corpus_digest([path], Settings())
    except ConRPGError as error: print(error)
"""
    result = subprocess.run(
        [sys.executable, "-c", program, *sorted(tmp_path.iterdir())],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30)),
        capture_output=True,
        text=True,
        timeout=120,
    )
    line, *others = result.stdout.splitlines()
    assert "a line of over 67,108,864 characters" in line
    assert ["unpacks to over 200 times" in other for other in others] == [True, True]
