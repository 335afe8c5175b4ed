"""Any system's outputs, a row for each row of a benchmark."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from conrpg_assets.readers.files import format_of, read_lines
from conrpg_assets.readers.records import DELIMITED, JSON_LINES, PARQUET, read_rows
from conrpg_models.errors import ConRPGError


def read_outputs(path: Path) -> Iterator[tuple[str | None, str]]:
    """(source, output). A text file names no sources, and "" is no paraphrase."""
    if format_of(path) not in JSON_LINES + DELIMITED + PARQUET:
        yield from ((None, line.strip()) for line in read_lines(path))
        return
    for line, row in read_rows(path, ["output"]):
        try:
            if "output" not in row:  # from `conrpg paraphrase --json`
                row["output"] = next((one["text"] for one in row["paraphrases"]), "")
            yield row.get("source") and row["source"].strip(), (row["output"] or "").strip()
        except KeyError, TypeError, AttributeError:
            raise ConRPGError(f"{path}, line {line}, has no text in a field 'output'.") from None


def outputs_for(sources: Sequence[str], path: Path, is_cut: bool) -> list[str]:
    """Rows are matched by position, as sources repeat. `is_cut`: the benchmark has more rows."""
    from conrpg_models.metrics.protocol import tokens

    rows = read_outputs(path)
    found = list(islice(rows, len(sources)))
    spare = 0 if is_cut else sum(bool(output) for _, output in rows)
    if len(found) < len(sources) or spare:
        raise ConRPGError(
            f"{path} has {len(found) + spare:,} outputs for {len(sources):,} rows. It needs one "
            "for each row, empty where there is no paraphrase. --limit scores fewer rows."
        )
    for row, (source, (given, _)) in enumerate(zip(sources, found, strict=True), start=1):
        if given and tokens(given) != tokens(source):
            raise ConRPGError(f"Row {row} of {path} answers {given!r}, not {source!r}.")
    return [output for _, output in found]
