"""The commands that look at a corpus's results, steer them, take them away or free their space."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from conrpg_assets.cli.arguments import AsJson, Name

app = Typer()


@app.command()
def sql(
    query: Annotated[
        str | None, Argument(help="SQL, or a saved query's name, such as funnel. None: a shell.")
    ] = None,
    name: Annotated[str | None, Option(help="The corpus's name. None: every corpus.")] = None,
    variables: Annotated[
        list[str] | None,
        Option("--with", metavar="NAME=VALUE", help="A saved query's pair or weights."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Query the tables of one corpus or of all."""
    from conrpg_assets.cli.sql import run_sql

    run_sql(query, name, variables or [], as_json)


@app.command()
def label(name: Name = None) -> None:
    """Say which of two paraphrases is better. The next run's ranking learns from it."""
    from conrpg_assets.cli.label import label_triples

    label_triples(name)


@app.command()
def report(
    name: Name = None,
    output: Annotated[
        Path | None, Option(help="An .html file. None: report.html in the corpus's folder.")
    ] = None,
) -> None:
    """Write one HTML page about a corpus's last run."""
    from conrpg_assets.cli.corpora import choose_corpus
    from conrpg_assets.sharing.report import write_report

    print(write_report(choose_corpus(name, "corpus_shards"), output))


@app.command()
def export(
    output: Annotated[
        Path, Option(help="A .jsonl, .parquet, .csv or .duckdb file, or a folder for a data set.")
    ],
    name: Name = None,
) -> None:
    """Write the selected pairs, with a data card."""
    from conrpg_assets.cli.corpora import choose_corpus
    from conrpg_assets.sharing.export import export_pairs

    count, data, card = export_pairs(choose_corpus(name, "selected_pairs"), output)
    print(f"{count:,} pairs are in {data}, and their data card is {card}.")


@app.command()
def clean(
    name: Annotated[str | None, Option(help="The corpus's name. None: every corpus.")] = None,
    yes: Annotated[bool, Option("--yes", help="Delete without asking.")] = False,
) -> None:
    """Show the superseded outputs, and delete them if you agree."""
    from conrpg_assets.cli.clean import clean_up

    clean_up(name, yes)
