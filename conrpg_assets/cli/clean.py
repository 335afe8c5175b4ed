"""`conrpg clean`."""

import sys
from contextlib import ExitStack

import typer
from filelock import Timeout

from conrpg_assets.cli.terminal import gigabytes, print_table
from conrpg_assets.orchestration.registry import SUFFIXES, Registry
from conrpg_assets.store.cleaning import bytes_freed, delete, superseded
from conrpg_assets.store.corpus import Corpus, Output
from conrpg_models.errors import ConRPGError


def clean_up(name: str | None, yes: bool) -> None:
    corpora = [corpus for corpus in Corpus.all() if name in (None, corpus.name)]
    if name and not corpora:
        raise ConRPGError(f"There is no corpus called {name}.")
    outputs: list[Output] = []
    with ExitStack() as locks:
        for corpus in corpora:
            try:
                locks.enter_context(corpus.lock().acquire(blocking=False))
            except Timeout:
                print(f"{corpus.name} is running, so it is left alone.")
                continue
            registered = [
                corpus.output(a, k) for a in SUFFIXES for k in Registry(corpus, a).versions()
            ]
            outputs += superseded(corpus, registered)
        if not outputs:
            print("Nothing is superseded.")
            return
        sizes = bytes_freed(outputs)
        rows = zip(outputs, map(gigabytes, sizes), strict=True)
        print_table(
            ["corpus", "asset", "key", "size"],
            [(one.corpus.name, one.asset, one.key, size) for one, size in rows],
        )
        what = f"{len(outputs)} outputs, {gigabytes(sum(sizes))}"
        if yes or (sys.stdin.isatty() and typer.confirm(f"Delete {what}?")):
            delete(outputs)
            print(f"Deleted {what}.")
        else:
            print(f"Nothing was deleted. --yes deletes these {what}.")
