"""The commands for the paper's experiments, and their arguments."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from conrpg_assets.cli.arguments import AsJson, Assignments, Name, overrides_from

app = typer.Typer()
rate = typer.Typer(help="Blind rating sheets for meaning, diversity and fluency.")
app.add_typer(rate, name="rate", no_args_is_help=True)

Benchmark = Annotated[Path, Argument(help="Sentences with their paraphrases; see docs/input.md.")]
Columns = Annotated[
    str | None, Option(metavar="A,B", help="A table's two columns, if their names are unusual.")
]
Metrics = Annotated[
    Literal["all", "lexical"],
    Option(case_sensitive=False, help="lexical: none that needs a model."),
]
_LIMIT = Option(min=1, help="Take only the first rows.")


def _scoring(columns: str | None, metrics: str, limit: int | None) -> dict[str, Any]:
    return {
        "evaluation.columns": columns.split(",") if columns else None,
        "evaluation.model_rows": 0 if metrics == "lexical" else None,
        "evaluation.limit": limit,
    }


@app.command()
def evaluate(
    file: Benchmark,
    name: Name = None,
    model: Annotated[Path | None, Option(help="A model's folder, in place of --name.")] = None,
    outputs: Annotated[Path | None, Option(help="Score these outputs, one for each row.")] = None,
    baseline: Annotated[
        Literal["copy", "corruption", "back-translation", "chat"] | None,
        Option(case_sensitive=False, help="Score a baseline; the trained ones use --name's text."),
    ] = None,
    limit: Annotated[int | None, _LIMIT] = None,
    decoding: Annotated[
        Literal["default", "benchmark"],
        Option(case_sensitive=False, help="benchmark: beam search without gates."),
    ] = "default",
    valid: Annotated[
        Path | None, Option(help="Validation pairs to choose the benchmark decoding on.")
    ] = None,
    metrics: Metrics = "all",
    columns: Columns = None,
    save: Annotated[
        Path | None, Option(help="Write each row's output and scores here, as JSON Lines.")
    ] = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Score a model, a baseline or anyone's outputs, beside copying the input."""
    from conrpg_assets.cli.evaluate import Subject, evaluate

    options = {"evaluation.decoding": decoding, "evaluation.valid": valid and str(valid)}
    overrides = overrides_from(assignments, options | _scoring(columns, metrics, limit))
    evaluate(file, Subject(name, model, outputs, baseline), overrides, save, as_json)


@app.command()
def finetune(
    pairs: Benchmark,
    valid: Annotated[
        Path | None, Option(help="Validation pairs. None: some of the pairs are set aside.")
    ] = None,
    test: Annotated[
        list[Path] | None, Option(help="A benchmark to score, and to keep out of training.")
    ] = None,
    name: Name = None,
    columns: Columns = None,
    assignments: Assignments = None,
) -> None:
    """Train a corpus's paraphraser further, on labelled pairs."""
    from conrpg_assets.cli.corpora import choose_corpus
    from conrpg_assets.cli.run import run_pipeline
    from conrpg_assets.settings.request import Request

    files = {"finetuning.pairs": str(pairs), "finetuning.valid": valid and str(valid)}
    options = {"evaluation.files": list(map(str, test)) if test else None}
    overrides = files | overrides_from(assignments, options | _scoring(columns, "all", None))
    run_pipeline(Request(overrides=overrides), choose_corpus(name, "paraphrase_model").name)


@app.command()
def ablate(
    file: Benchmark,
    only: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A study or a variant to run; may be repeated. None: all."),
    ] = None,
    name: Name = None,
    limit: Annotated[int, _LIMIT] = 1000,
    metrics: Metrics = "lexical",
    columns: Columns = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Train and score variants of a corpus's run: the paper's Tables 5 to 8, and more."""
    from conrpg_assets.cli.ablate import ablate

    overrides = overrides_from(assignments, _scoring(columns, metrics, limit))
    ablate(file, name, only or [], overrides, as_json)


@rate.command("export")
def export_sheet(
    outputs: Annotated[list[Path], Argument(help="Each system's file from `evaluate --save`.")],
    sheet: Annotated[Path, Option("--output", help="The CSV file to write; its key goes beside.")],
    sentences: Annotated[int, Option(min=1, help="How many inputs to draw.")] = 400,
) -> None:
    """Write a shuffled sheet that does not show which system wrote what."""
    from conrpg_assets.cli.rate import export

    export(outputs, sheet, sentences)


@rate.command("score")
def score_sheets(
    sheets: Annotated[list[Path], Argument(help="Each rater's filled copy of the sheet.")],
    key: Annotated[Path, Option(help="The key that was written beside the sheet.")],
    as_json: AsJson = False,
) -> None:
    """Each system's mean ratings, and the raters' agreement as Cohen's kappa."""
    from conrpg_assets.cli.rate import score

    score(sheets, key, as_json)
