"""The commands and their arguments. Each imports what it needs, so that --help is quick."""

import sys
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, cast

import typer
from typer import Argument, Option

from conrpg_assets.cli import experiments, inspecting
from conrpg_assets.cli.arguments import AsJson, Assignments, Name, request_from
from conrpg_assets.faults import explained
from conrpg_models.errors import ConRPGError
from conrpg_models.options import MIN_CONFIDENCE, Checking, Level

app = typer.Typer(
    help="Turns raw text into a paraphrase data set and a paraphrasing model.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


Paths = Annotated[
    list[str] | None,
    Argument(help="Files, folders, patterns or hf:NAME. None: the demo's speeches."),
]
RunName = Annotated[
    str | None, Option(help="Names the corpus. Given alone, repeats that corpus's last run.")
]
Profile = Annotated[
    str | None, Option(help="smoke, demo, laptop (the default with a corpus), gpu or paper.")
]
Config = Annotated[Path | None, Option(help="A YAML file of settings.")]
Until = Annotated[str | None, Option(metavar="ASSET", help="Stop after this asset.")]
Adapt = Annotated[
    str | None,
    Option(metavar="NAME", help="Adapt that corpus's model; the text needs no contexts."),
]


@app.command()
def run(
    corpus: Paths = None,
    name: RunName = None,
    profile: Profile = None,
    config: Config = None,
    assignments: Assignments = None,
    until: Until = None,
    adapt: Adapt = None,
) -> None:
    """Run the pipeline. Finished work is reused, and interrupted work resumes."""
    from conrpg_assets.cli.run import run_pipeline

    run_pipeline(request_from(corpus, profile, config, assignments, adapt), name, until)


@app.command()
def plan(
    corpus: Paths = None,
    name: RunName = None,
    profile: Profile = None,
    config: Config = None,
    assignments: Assignments = None,
    until: Until = None,
    adapt: Adapt = None,
    as_json: AsJson = False,
) -> None:
    """Show what `run` would reuse and compute, and estimate its time and disk."""
    from conrpg_assets.cli.plan import print_plan

    print_plan(request_from(corpus, profile, config, assignments, adapt), name, until, as_json)


@app.command()
def paraphrase(
    text: Annotated[
        str | None, Argument(help="A sentence or a passage. None: --input or standard input.")
    ] = None,
    input_file: Annotated[
        Path | None,
        Option("--input", help="A text file with an input a line, a document or a table."),
    ] = None,
    document: Annotated[
        bool, Option("--document", help="Rewrite the input as one text; the default for Markdown.")
    ] = False,
    column: Annotated[
        str | None, Option(help="The table's column to paraphrase; the others are kept.")
    ] = None,
    wording: Annotated[
        Level, Option(case_sensitive=False, help="How much words change.")
    ] = "medium",
    order: Annotated[Level, Option(case_sensitive=False, help="How much they move.")] = "medium",
    checking: Annotated[
        Checking, Option(case_sensitive=False, help="Trades checking for speed.")
    ] = "standard",
    min_confidence: Annotated[
        float, Option(min=0, max=1, help="Higher gives fewer and sounder outputs.")
    ] = MIN_CONFIDENCE,
    keep: Annotated[
        list[str] | None, Option(metavar="TERM", help="A term to leave as it is; may be repeated.")
    ] = None,
    keep_file: Annotated[Path | None, Option(help="A file of such terms, one a line.")] = None,
    n: Annotated[int, Option("-n", help="Most paraphrases for each input.")] = 3,
    name: Name = None,
    model: Annotated[Path | None, Option(help="A model's folder, in place of --name.")] = None,
    as_json: AsJson = False,
) -> None:
    """Paraphrase sentences, a document or a table's column with a corpus's champion."""
    from conrpg_assets.cli.paraphrase import print_paraphrases, streamer

    wishes = {
        "wording": wording,
        "order": order,
        "checking": checking,
        "min_confidence": min_confidence,
    }
    stream = streamer(name, model, keep or [], keep_file, wishes)
    print_paraphrases(stream, text, input_file, n, document, column, as_json)


@app.command()
def ui() -> None:
    """Serve Dagster and MLflow on this machine until Ctrl-C."""
    from conrpg_assets.cli.ui import serve

    serve()


app.add_typer(inspecting.app)
app.add_typer(experiments.app)


def main() -> None:
    # Whatever the locale: JSON Lines is UTF-8, and corpus text may hold any character.
    cast(TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8")
    try:
        with explained():
            app()
    except ConRPGError as error:
        from conrpg_assets.cli.terminal import plain

        # The message may quote a corpus's text.
        sys.exit(f"Error: {plain(error)}")
