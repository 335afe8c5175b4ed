"""The views behind `conrpg sql`: of one corpus or several, and of what a run has written so far."""

from collections import defaultdict
from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from conrpg_assets.store.corpus import Corpus
from conrpg_assets.store.tables import add_views, literal, table_names


def add_corpora(database: DuckDBPyConnection, corpora: Sequence[Corpus]) -> list[str]:
    """Finished tables go in the default schema, and unfinished ones in `running`.

    With several corpora, each table has their rows and a column `corpus`. Returns notes.
    """
    sources: dict[tuple[str, str], list[str]] = defaultdict(list)
    notes = []
    for number, corpus in enumerate(corpora):
        schemas = {"main": corpus.current()}
        if (partial := corpus.unfinished()) and partial.parts():
            schemas["running"] = {partial.asset: partial}
        for schema, outputs in schemas.items():
            database.execute(f"CREATE SCHEMA {schema}_{number}; USE {schema}_{number}")
            add_views(database, outputs)
            name = f"{literal(corpus.name)} AS corpus, " if corpora[1:] else ""
            for table in (tables := table_names(database)):
                sources[schema, table].append(f"SELECT {name}* FROM {schema}_{number}.{table}")
            if partial and schema == "running":
                state = "in progress" if corpus.is_running() else "unfinished"
                listed = ", ".join(f"running.{table}" for table in tables)
                notes.append(f"{partial.asset} of {corpus.name} is {state}. See {listed}.")
    database.execute("CREATE SCHEMA running; USE memory.main")
    for (schema, table), selects in sources.items():
        database.execute(f"CREATE VIEW {schema}.{table} AS {' UNION ALL BY NAME '.join(selects)}")
    # In a first run, a table that has no finished form needs no prefix.
    database.execute("SET search_path = 'main,running'")
    return notes
