import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice
from pathlib import Path

from tqdm import tqdm

from conrpg_assets.cli.corpora import choose_corpus
from conrpg_assets.cli.terminal import plain
from conrpg_assets.readers.files import PLAIN_TEXT, format_of, read_lines
from conrpg_models.errors import ConRPGError

_LINES_AT_A_TIME = 256


def print_paraphrases(
    text: str | None, file: Path | None, n: int, name: str | None, model: Path | None, as_json: bool
) -> None:
    if name and model:
        raise ConRPGError("Give --name or --model, not both.")
    lines = _inputs(text, file)
    folder = model or choose_corpus(name, "paraphrase_model").model
    batch = list(islice(lines, _LINES_AT_A_TIME))

    from conrpg_assets.model_process import prepare_for_models
    from conrpg_models import Paraphraser

    prepare_for_models()
    paraphraser = Paraphraser.load(folder)
    with tqdm(unit=" inputs", disable=True if sys.stdout.isatty() else None, leave=False) as bar:
        while batch:
            for result in paraphraser.paraphrase(batch, n):
                if as_json:
                    print(json.dumps(asdict(result), ensure_ascii=False))
                    continue
                print(plain(result.source))
                for paraphrase in result.paraphrases:
                    print(f"  -> {plain(paraphrase.text)}")
                if result.note:
                    print(f"  ({result.note})")
            sys.stdout.flush()
            bar.update(len(batch))
            batch = list(islice(lines, _LINES_AT_A_TIME))


def _inputs(text: str | None, file: Path | None) -> Iterator[str]:
    if text is not None and file:
        raise ConRPGError("Give a sentence or --input, not both.")
    if text is not None:
        return iter([text])
    if file:
        if format_of(file) not in (*PLAIN_TEXT, ""):
            raise ConRPGError(f"--input takes a .txt file with one input a line, not {file.name}.")
        return read_lines(file)
    if sys.stdin.isatty():
        raise ConRPGError("Give a sentence, --input FILE, or lines on standard input.")
    return (line.rstrip("\r\n") for line in sys.stdin)
