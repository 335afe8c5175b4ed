import json

import duckdb

from conrpg_assets.cli.corpora import choose_corpus
from conrpg_assets.cli.terminal import print_table
from conrpg_assets.store.tables import connect, query, saved_queries
from conrpg_models.errors import ConRPGError

_TABLE_ROWS = 1000


def print_query(text: str, name: str | None, as_json: bool) -> None:
    saved = saved_queries()
    if text.isidentifier() and text.lower() not in saved:
        raise ConRPGError(
            f"There is no saved query {text}. Give SQL or one of: {', '.join(saved)}."
        )
    sql = query(f"saved/{text.lower()}") if text.isidentifier() else text
    with connect(choose_corpus(name, "corpus_shards").current()) as database:
        try:
            result = database.sql(sql)
            if result is not None:
                _print_json(result) if as_json else _print_rows(result)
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
