"""`conrpg sql`: one query, or a shell."""

import json
import sys
from contextlib import suppress

import duckdb

from conrpg_assets.cli.corpora import choose_corpus
from conrpg_assets.cli.terminal import plain, print_table
from conrpg_assets.store.browsing import add_corpora
from conrpg_assets.store.corpus import Corpus
from conrpg_assets.store.tables import connect, literal, query, saved_queries
from conrpg_models.errors import ConRPGError

_TABLE_ROWS = 1000


def run_sql(text: str | None, name: str | None, variables: list[str], as_json: bool) -> None:
    sql = text and _statement(text)
    corpora = [one for one in Corpus.all() if "corpus_shards" in one.current()]
    # A saved query would mix the corpora's rows.
    if name or not corpora or sql != text:
        corpora = [choose_corpus(name, "corpus_shards")]
    with connect({}) as database:
        for note in add_corpora(database, corpora):
            print(note, file=sys.stderr)
        for assignment in variables:
            variable, equals, value = assignment.partition("=")
            if not (equals and variable.isidentifier()):
                raise ConRPGError(f"--with takes NAME=VALUE; got {assignment!r}.")
            if sql and f"getvariable('{variable.lower()}')" not in sql.lower():
                raise ConRPGError(f"This query has no variable {variable}.")
            database.execute(f'SET VARIABLE "{variable}" = {literal(value)}')
        _shell(database, len(corpora), as_json) if sql is None else _run(database, sql, as_json)


def _statement(text: str) -> str:
    saved = saved_queries()
    if text.isidentifier() and text.lower() not in saved:
        raise ConRPGError(
            f"There is no saved query {text}. Give SQL or one of: {', '.join(saved)}."
        )
    return query(f"saved/{text.lower()}") if text.isidentifier() else text


def _run(database: duckdb.DuckDBPyConnection, sql: str, as_json: bool) -> None:
    try:
        result = database.sql(sql)
        if result is not None:
            _print_json(result) if as_json else _print_rows(result)
    except duckdb.Error as error:
        raise ConRPGError(str(error)) from None


def _shell(database: duckdb.DuckDBPyConnection, corpora: int, as_json: bool) -> None:
    """From a pipe it reads a script, and stops at the first error."""
    if not sys.stdin.isatty():
        for statement in _split(database, sys.stdin.read()):
            _run(database, statement, as_json)
        return
    with suppress(ImportError):
        import readline  # noqa: F401  (it gives `input` its history and editing)
    print("End SQL with ';'. SHOW TABLES; lists the tables, and Ctrl-D leaves.")
    saved = saved_queries() if corpora == 1 else []
    print(f"Saved queries: {', '.join(saved) or 'these need --name'}.")
    text = ""
    while True:
        try:
            text += input("   ... " if text else "conrpg> ") + "\n"
            word = text.strip().removesuffix(";").lower()
            if word in ("exit", "quit", ".exit", ".quit", "\\q"):
                return
            if not word or word in saved or text.strip().endswith(";"):
                sql, text = _statement(word) if word in saved else text, ""
                _run(database, sql, as_json)
        except EOFError:
            return
        except (ConRPGError, KeyboardInterrupt, RuntimeError) as error:
            print(plain(error), file=sys.stderr)
            text = ""


def _split(database: duckdb.DuckDBPyConnection, script: str) -> list[str]:
    try:
        return [statement.query for statement in database.extract_statements(script)]
    except duckdb.Error as error:
        raise ConRPGError(str(error)) from None


def _print_json(result: duckdb.DuckDBPyRelation) -> None:
    # DuckDB writes NaN and Infinity bare, which is not JSON.
    lines = result.set_alias("result_row").project("to_json(result_row)")
    for (line,) in lines.iter_rows():
        print(json.dumps(json.loads(line, parse_constant=lambda _: None), ensure_ascii=False))


def _print_rows(result: duckdb.DuckDBPyRelation) -> None:
    rows = result.limit(_TABLE_ROWS + 1).fetchall()
    print_table(result.columns, rows[:_TABLE_ROWS])
    if len(rows) > _TABLE_ROWS:
        print(f"Only the first {_TABLE_ROWS:,} rows are shown; --json prints them all.")
