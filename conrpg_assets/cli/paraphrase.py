"""`conrpg paraphrase`: lines, or one document."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from conrpg_assets.cli.augment import print_augmented
from conrpg_assets.cli.corpora import champion_model, choose_corpus
from conrpg_assets.cli.terminal import plain
from conrpg_assets.readers.files import MARKDOWN, PLAIN_TEXT, format_of, read_lines, read_text
from conrpg_models.errors import ConRPGError

if TYPE_CHECKING:
    from conrpg_models.choosing import Result

Stream = Callable[[Iterable[str], int], Iterator["Result"]]


def streamer(
    name: str | None, model: Path | None, keep: list[str], keep_file: Path | None, wishes: Any
) -> Stream:
    if name and model:
        raise ConRPGError("Give --name or --model, not both.")
    terms = [*keep, *(read_lines(keep_file) if keep_file else ())]

    def stream(texts: Iterable[str], n: int) -> Iterator[Result]:
        folder, rest = model or champion_model(choose_corpus(name, "paraphrase_model")), iter(texts)
        # Read before the model loads, so that a bad file is refused at once.
        first = list(islice(rest, 1))

        from conrpg_assets.model_process import prepare_for_models
        from conrpg_models import Paraphraser

        prepare_for_models()
        results = Paraphraser.load(folder).stream(chain(first, rest), n, keep=terms, **wishes)
        hidden = True if sys.stdout.isatty() else None
        return iter(tqdm(results, unit=" inputs", disable=hidden, leave=False))

    return stream


def print_paraphrases(
    stream: Stream,
    text: str | None,
    file: Path | None,
    n: int,
    document: bool,
    column: str | None,
    as_json: bool,
) -> None:
    if text is not None and file:
        raise ConRPGError("Give a sentence or --input, not both.")
    if column:
        if not file or document:
            raise ConRPGError("--column needs a table as --input, and no --document.")
        print_augmented(lambda texts: stream(texts, n), file, column, as_json)
        return
    if file and format_of(file) not in (*PLAIN_TEXT, *MARKDOWN, ""):
        raise ConRPGError(
            f"--input takes a .txt or .md file, not {file.name}. For a table, add --column."
        )
    if text is None and not file and sys.stdin.isatty():
        raise ConRPGError("Give a sentence, --input FILE, or lines on standard input.")

    document = document or bool(file and format_of(file) in MARKDOWN)
    if text is not None:
        texts: Iterable[str] = [text]
    elif document:
        texts = [read_text(file) if file else sys.stdin.read()]
    else:
        texts = read_lines(file) if file else (line.rstrip("\r\n") for line in sys.stdin)
    for result in stream(texts, 1 if document and not as_json else n):
        if as_json:
            print(json.dumps(asdict(result), ensure_ascii=False))
        else:
            (_print_document if document else _print_listing)(result)
        sys.stdout.flush()


def _print_listing(result: Result) -> None:
    print(plain(result.source))
    for paraphrase in result.paraphrases:
        print(f"  -> {plain(paraphrase.text)}")
    if result.note:
        print(f"  ({result.note})")


def _print_document(result: Result) -> None:
    if not result.paraphrases:
        raise ConRPGError(f"Nothing could be paraphrased: {result.note}.")
    text = result.paraphrases[0].text
    sys.stdout.write(plain(text.replace("\r\n", "\n")) if sys.stdout.isatty() else text)
    if result.note:
        print(result.note, file=sys.stderr)
