"""The sentences that the paraphrase benchmarks run on."""

import argparse
from itertools import islice
from pathlib import Path

from conrpg_assets.cli.corpora import choose_corpus
from conrpg_assets.readers.records import read_records
from conrpg_assets.store.tables import connect

# Some of the validation documents are for tuning, and the others for the reported figure.
_HELD_OUT = """
SELECT sentence FROM contexts JOIN documents USING (document_id)
WHERE split = 'validation' AND starts_with(source_id, $prefix) AND words BETWEEN 12 AND 30
    AND (document_id >= '7') = $test
ORDER BY md5(sentence)
"""


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("files", nargs="*", type=Path, help="JSON Lines with a field `source`")
    arguments.add_argument("--name", help="the corpus whose model is measured")
    arguments.add_argument(
        "--held-out", metavar="PREFIX", help="also its validation documents whose id starts so"
    )
    arguments.add_argument("--half", choices=["tuning", "test"], default="tuning")
    arguments.add_argument("--limit", type=int, default=300, help="inputs from each set")
    return arguments


def model_and_inputs(arguments: argparse.Namespace) -> tuple[Path, dict[str, list[str]]]:
    corpus, limit = choose_corpus(arguments.name, "paraphrase_model"), arguments.limit
    sets = {
        f"{path.parent.name}/{path.name}": [
            row["source"] for _, row in islice(read_records(path, ["source"]), limit)
        ]
        for path in arguments.files
    }
    if arguments.held_out is not None:
        with connect(corpus.current()) as database:
            chosen = {"prefix": arguments.held_out, "test": arguments.half == "test"}
            rows = database.sql(_HELD_OUT, params=chosen).pl()
        sets[f"held-out {arguments.held_out}"] = rows["sentence"].head(limit).to_list()
    return corpus.model, sets
