"""`conrpg label`: the user's preferences, a key at a time."""

import json
import random
import sys
from collections.abc import Sequence

import typer

from conrpg_assets.cli.corpora import choose_corpus
from conrpg_assets.cli.terminal import plain
from conrpg_assets.readers.preferences import COLUMNS
from conrpg_assets.readers.records import read_records
from conrpg_assets.store.corpus import Corpus
from conrpg_assets.store.tables import connect, query

_KEYS = "Is 1 [b]etter than 2, [w]orse, or a [t]ie?  [s]kip  [u]ndo  [q]uit"
_ALSO = {"1": "b", "2": "w", "": "q", "\x03": "q", "\x04": "q"}
_OFFERED = 2000


def label_triples(name: str | None) -> None:
    corpus = choose_corpus(name, "scored_pairs")
    triples, at = _unlabelled(corpus), 0
    saved: list[tuple[int, int]] = []  # each label's triple, and where its line begins
    with corpus.labels.open("ab", buffering=0) as labels:
        while at < len(triples) and (key := _ask(triples[at], len(saved))) != "q":
            if key == "u":
                if saved:
                    at, size = saved.pop()
                    labels.truncate(size)
                continue
            if key != "s":
                sentence, *two = triples[at]
                row = dict(zip(COLUMNS, [sentence, *two[:: -1 if key == "w" else 1]], strict=True))
                line = json.dumps(row | {"tie": key == "t"}) + "\n"
                saved.append((at, corpus.labels.stat().st_size))
                labels.write(line.encode())
            at += 1
    if at == len(triples):
        print("\nNo unlabelled sentence with two scored paraphrases is left.")
    print(f"\nSaved {len(saved)} to {corpus.labels}. Next: conrpg run --name {corpus.name}")


def _unlabelled(corpus: Corpus) -> list[list[str]]:
    """A sentence and two paraphrases, in an order that gives nothing away."""
    rows = read_records(corpus.labels, COLUMNS) if corpus.labels.exists() else ()
    done = {(row["sentence"], frozenset([row["better"], row["worse"]])) for _, row in rows}
    with connect({"scored_pairs": corpus.current()["scored_pairs"]}) as database:
        parameters = {"seed": "label", "count": _OFFERED + len(done)}
        pairs = database.sql(query("triples"), params=parameters).select("anchor, other").fetchall()
    triples = []
    for (sentence, one), (_, other) in zip(pairs[::2], pairs[1::2], strict=True):
        if (triple := (sentence, frozenset([one, other]))) not in done:
            done.add(triple)
            triples.append([sentence, *random.Random(sentence + one).sample([one, other], 2)])
    return triples


def _ask(triple: Sequence[str], saved: int) -> str:
    sentence, first, second = map(plain, triple)
    print(f"\n{sentence}\n  1  {first}\n  2  {second}\n{_KEYS}  ({saved} saved)", flush=True)
    while True:
        try:
            key = (typer.getchar() if sys.stdin.isatty() else sys.stdin.read(1)).lower()
        except KeyboardInterrupt, EOFError:
            return "q"
        if (key := _ALSO.get(key, key)) in set("bwtsuq"):
            return key
