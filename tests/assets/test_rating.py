import csv
import json

import pytest

from conrpg_models.errors import ConRPGError
from tests import tiny
from tests.assets.conftest import conrpg

SOURCES = tiny.sentences(8)


@pytest.fixture
def sheet(tmp_path):
    systems = {"ours": lambda text: f"=Zoë says: {text}", "theirs": lambda text: None}
    for name, answer in systems.items():
        rows = [{"source": source, "output": answer(source)} for source in SOURCES]
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    files = [tmp_path / f"{name}.jsonl" for name in systems]
    conrpg("rate", "export", *files, "--output", tmp_path / "sheet.csv", "--sentences", 4)
    return tmp_path / "sheet.csv"


def items(sheet):
    return list(csv.reader(sheet.read_text("utf-8-sig").splitlines()))[2:]


def filled(sheet, name, marks):
    """As a spreadsheet might save it: sorted anew, with semicolons, in Windows-1252."""
    rows = [";".join([*row[:3], *marks(row)]) for row in reversed(items(sheet))]
    header = "Item;Sentence;Paraphrase;Semantics;Diversity;Fluency"
    sheet.with_name(name).write_text("\n".join([header, *rows]), "cp1252")
    return sheet.with_name(name)


def test_the_sheet_is_blind_and_holds_no_formula(sheet):
    assert not {"ours", "theirs"} & set(sheet.read_text().replace(",", " ").split())
    is_ours = [row[2].startswith("'=Zoë") for row in items(sheet)]
    assert sum(is_ours) == 4
    assert is_ours not in (sorted(is_ours), sorted(is_ours, reverse=True), [True, False] * 4)
    with pytest.raises(ConRPGError, match="may hold ratings"):
        conrpg("rate", "export", sheet.with_name("ours.jsonl"), "--output", sheet)


def test_means_and_kappa(sheet):
    odd = next(row[0] for row in items(sheet) if "Zoë" in row[2])
    first = filled(sheet, "a.csv", lambda row: ["5" if "Zoë" in row[2] else "1", "3", ""])
    second = filled(
        sheet,
        "b.csv",
        lambda row: ["Strongly Agree" if "Zoë" in row[2] and row[0] != odd else "1", "3.0", ""],
    )
    key = sheet.with_suffix(".key.csv")
    found = json.loads(conrpg("rate", "score", first, second, "--key", key, "--json"))
    means = {(row["system"], row["aspect"]): row["value"] for row in found["ratings"]}
    assert means == {
        ("ours", "semantics"): 4.5,
        ("theirs", "semantics"): 1,
        ("ours", "diversity"): 3,
        ("theirs", "diversity"): 3,
    }
    # They agree on 7 of 8, and would on half by chance.
    assert found["kappa"] == {"semantics": 0.75, "diversity": None, "fluency": None}
    with pytest.raises(ConRPGError, match="line 2: fluency is '6'"):
        conrpg("rate", "score", filled(sheet, "c.csv", lambda row: "116"), "--key", key)
    with pytest.raises(ConRPGError, match="no ratings yet"):
        conrpg("rate", "score", sheet, "--key", key)
