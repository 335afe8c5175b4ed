"""`conrpg evaluate`: one system on one benchmark."""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from conrpg_assets.cli.corpora import choose_corpus
from conrpg_assets.cli.terminal import plain, print_table
from conrpg_assets.experiments.measuring import (
    TITLES,
    flat_metrics,
    model_metrics,
    row_table,
    set_names,
    with_interval,
)
from conrpg_assets.readers.outputs import outputs_for
from conrpg_assets.readers.pairs import read_cases
from conrpg_assets.settings.request import Request
from conrpg_assets.stages.held_back import rows_seen
from conrpg_assets.store.corpus import Corpus, Output
from conrpg_models.errors import ConRPGError

if TYPE_CHECKING:
    from conrpg_assets.experiments.systems import System

# Inputs between two updates of the progress bar. Beam search gains from large batches.
_BEAM_SEARCH_STEP, _STEP = 2000, 256
_FOR_ONE_FILE = ("evaluation.limit", "evaluation.decoding", "evaluation.valid")


@dataclass(frozen=True)
class Subject:
    """What is evaluated, as the options name it."""

    name: str | None
    model: Path | None
    outputs: Path | None
    baseline: str | None

    def __post_init__(self) -> None:
        named = [self.model, self.outputs, self.baseline]
        if sum(map(bool, named)) > 1 or (self.name and (self.model or self.outputs)):
            raise ConRPGError("Give one of --name, --model, --outputs and --baseline.")

    def corpus(self) -> Corpus | None:
        if self.model:
            return next((c for c in Corpus.all() if c.folder in self.model.resolve().parents), None)
        if self.outputs or (self.baseline in ("copy", "chat") and not self.name):
            return None
        return choose_corpus(self.name, "context_lm" if self.baseline else "paraphrase_model")


def evaluate(
    file: Path, subject: Subject, overrides: dict[str, Any], save: Path | None, as_json: bool
) -> None:
    corpus = subject.corpus()
    earlier = corpus.last_request() if corpus else Request(profile="laptop")
    # A run's own choice of rows and decoding was for its own files.
    kept = {name: v for name, v in earlier.overrides.items() if name not in _FOR_ONE_FILE}
    request = replace(earlier, overrides=kept | overrides)
    settings = request.settings()
    options = settings.evaluation
    if save and (save.exists() or not save.absolute().parent.is_dir()):
        raise ConRPGError(f"--save needs a new file in a folder that exists, which {save} is not.")
    cases = list(islice(read_cases(file, options.columns), options.limit))
    sources = [case.source for case in cases]

    details: dict[str, Any] = {}
    outputs: list[Any] = sources
    if subject.outputs:
        label = subject.outputs.name
        outputs = outputs_for(sources, subject.outputs, is_cut=len(cases) == options.limit)
    elif subject.baseline == "copy":
        label = "copy"
    else:
        label, folder, system = _load(subject, corpus, request)
        details, outputs = system.details, _answers(system, sources)
        del system
        if corpus and folder and (made := Output(folder.resolve().parent)).finished:
            details |= {"key": made.key, "seen_in_training": rows_seen(cases, made)}

    from conrpg_assets.orchestration.tracking import log_result
    from conrpg_models.metrics.scorecard import scorecard

    card = scorecard(cases, outputs, model_metrics(settings), options.model_rows)
    [name] = set_names([str(file)])
    summary = {"system": label, "set": name, **details, **card.summary()}
    rows = row_table(cases, outputs, card)
    if save:
        rows.write_ndjson(save)
    print(json.dumps(summary, ensure_ascii=False)) if as_json else _print(summary)
    if seen := summary.get("seen_in_training"):
        print(
            f"{seen:,} of these rows share a sentence with the model's training pairs. To keep "
            "them out of training, add this file to evaluation.files and run the corpus again.",
            file=sys.stderr,
        )
    log_result(
        f"{label} on {name}",
        {"kind": "evaluation", **({"corpus": corpus.name} if corpus else {})},
        {"system": label, "set": name, **details},
        flat_metrics(summary, f"evaluation.{name}."),
        lambda folder: rows.write_parquet(folder / "rows.parquet"),
    )


def _load(
    subject: Subject, corpus: Corpus | None, request: Request
) -> tuple[str, Path | None, System]:
    from conrpg_assets.experiments.systems import chat_system, model_system
    from conrpg_assets.model_process import prepare_for_models
    from conrpg_assets.stages.graph import BASELINES
    from conrpg_assets.stages.runner import build
    from conrpg_models.baselines.corruption import without_stop_words

    prepare_for_models()
    settings = request.settings()
    if subject.baseline == "chat":
        return "chat", None, chat_system(settings)
    if subject.model:
        label = f"{corpus.name} {subject.model.name}" if corpus else subject.model.resolve().name
        return label, subject.model, model_system(subject.model, settings)
    assert corpus
    if not subject.baseline:
        return corpus.name, corpus.model, model_system(corpus.model, settings)
    with corpus.lock():
        made, _ = build(BASELINES[subject.baseline], corpus, request, corpus.require("context_lm"))
    ungated = replace(settings, evaluation=replace(settings.evaluation, decoding="benchmark"))
    shown = without_stop_words if subject.baseline == "corruption" else str
    return subject.baseline, made.model, model_system(made.model, ungated, shown)


def _answers(system: System, sources: list[str]) -> list[str | None]:
    distinct, found = list(dict.fromkeys(sources)), dict[str, str | None]()
    with tqdm(total=len(distinct), unit=" inputs", disable=None, leave=False) as bar:
        step = _BEAM_SEARCH_STEP if system.details.get("decoding") == "benchmark" else _STEP
        for first in range(0, len(distinct), step):
            some = distinct[first : first + step]
            found.update(zip(some, system.answer(some), strict=True))
            bar.update(len(some))
    return [found[source] for source in sources]


def _print(summary: Mapping[str, Any]) -> None:
    flat, system = flat_metrics(summary), summary["system"]
    print(plain(f"{system} on {summary['set']}: {summary['rows']:,} rows, with 95% intervals"))
    print_table(
        ["metric", system, "copying the input"],
        [
            (title, with_interval(flat, name), with_interval(flat, f"copy.{name}"))
            for name, title in TITLES.items()
            if name in flat
        ],
    )
    if "bleu" not in flat:
        print("The file has no references. If a column holds them, name it with --columns.")
    if unanswered := summary["rows"] - summary["answered"]:
        print(f"{unanswered:,} rows had no paraphrase and count as copies.")
    if summary["model_rows"]:
        print(f"Model-based metrics are on {summary['model_rows']:,} rows, drawn at random.")
