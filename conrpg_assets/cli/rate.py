"""`conrpg rate`: writes a blind sheet, and reads the filled ones."""

import csv
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from conrpg_assets.cli.terminal import FORMULA_STARTS, print_table
from conrpg_assets.experiments.rating import ASPECTS, SCALE, Marks, draw_items, kappa, mean_ratings
from conrpg_assets.readers.outputs import read_outputs
from conrpg_assets.readers.records import read_records
from conrpg_models.errors import ConRPGError

_INSTRUCTION = (
    "Rate each from 1 (strongly disagree) to 5 (strongly agree). Semantics: the two mean the same. "
    "Diversity: they are worded differently. Fluency: the paraphrase reads well."
)
_MARKS = {text: mark for mark, label in enumerate(SCALE, start=1) for text in (label, str(mark))}


def export(files: list[Path], sheet: Path, sentences: int) -> None:
    key = sheet.with_suffix(".key.csv")
    if sheet.suffix.lower() != ".csv" or not sheet.absolute().parent.is_dir():
        raise ConRPGError(f"--output takes a .csv file in a folder that exists, not {sheet}.")
    if taken := next(filter(Path.exists, (sheet, key)), None):
        raise ConRPGError(f"{taken} exists, and may hold ratings. Choose another --output.")
    outputs = {path.stem: {s: o for s, o in read_outputs(path) if s} for path in files}
    if len(outputs) < len(files):
        raise ConRPGError("A file's name is its system's, so each file needs its own.")
    if not (items := draw_items(outputs, sentences)):
        raise ConRPGError("The files share no source. Write each with `conrpg evaluate --save`.")
    rows = [(at, one.sentence, one.paraphrase) for at, one in enumerate(items, start=1)]
    _write(sheet, [[_INSTRUCTION], ["item", "sentence", "paraphrase", *ASPECTS], *rows])
    owners = [(at, system) for at, one in enumerate(items, start=1) for system in one.systems]
    _write(key, [["item", "system"], *owners])
    print(f"{len(items):,} items are in {sheet}. Give each rater a copy, and keep {key} from them.")


def _write(path: Path, rows: Iterable[Sequence[object]]) -> None:
    # Spreadsheets need the byte order mark to read UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as stream:
        csv.writer(stream).writerows(
            [f"'{cell}" if str(cell).startswith(FORMULA_STARTS) else cell for cell in row]
            for row in rows
        )


def score(sheets: list[Path], key_file: Path, as_json: bool) -> None:
    rows = read_records(key_file, ["item", "system"])
    key = [(_item(row["item"], f"{key_file}, line {line}"), row["system"]) for line, row in rows]
    raters = [_read_marks(path, {item for item, _ in key}) for path in sheets]
    means = mean_ratings(key, raters)
    agreement = {aspect: kappa(raters, aspect) for aspect in ASPECTS}
    if as_json:
        print(json.dumps({"raters": len(raters), "ratings": means, "kappa": agreement}))
        return
    columns = ["system", "aspect", "items", "mean", "95% from", "to"]
    print_table(columns, [list(row.values()) for row in means])
    shown = (f"{name} {'undefined' if v is None else v}" for name, v in agreement.items())
    print(f"Cohen's kappa: {', '.join(shown)}" if sheets[1:] else "Kappa needs a second rater.")


def _item(text: str | None, place: str) -> int:
    if not (text or "").strip().isdecimal():
        raise ConRPGError(f"{place}: the item is {text!r}, not a number.")
    return int(text or "")


def _read_marks(path: Path, items: set[int]) -> Marks:
    """An empty cell is no rating."""
    marks, unread = {}, set(items)
    for line, row in read_records(path, ["item", *ASPECTS]):
        place = f"{path}, line {line}"
        if (item := _item(row["item"], place)) not in unread:
            raise ConRPGError(f"{place}: item {item} occurs twice, or is not in the key.")
        unread.remove(item)
        for aspect in ASPECTS:
            if text := (row[aspect] or "").strip().lower().removesuffix(".0"):
                if text not in _MARKS:
                    raise ConRPGError(f"{place}: {aspect} is {row[aspect]!r}. Give 1 to 5.")
                marks[item, aspect] = _MARKS[text]
    if not marks:
        raise ConRPGError(f"{path} has no ratings yet.")
    return marks
