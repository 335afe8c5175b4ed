"""The gates, the metrics and export, which have no peer, at two sizes."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl

from benchmarks.harness import Contender, timed
from benchmarks.speed.workload import Case, Workload
from conrpg_assets.settings.schema import PAPER_FEATURES, Evaluation
from conrpg_assets.sharing.export import write_pairs
from conrpg_assets.store.tables import connect
from conrpg_models import metrics
from conrpg_models.gates.grammar import Grammar
from conrpg_models.gates.meaning import Entailment, Pair, Similarity
from conrpg_models.gates.rules import broken_rule
from conrpg_models.metrics.bert_ibleu import BertIBLEU
from conrpg_models.metrics.judge import Judge
from conrpg_models.metrics.scorecard import scorecard
from conrpg_models.options import Gates, Window


def cases(workload: Workload) -> Iterator[Case]:
    gates, judging, runtime = Gates(), Evaluation(), workload.runtime
    _, sentences = workload.gaps(2001, Window())
    pairs = list(pairwise(sentences))

    def at_two_sizes(name: str, work: Callable[[Sequence[Pair]], object], most: int) -> Case:
        sizes = most // 10, most
        return Case(
            name, "pairs", {f"{n} pairs": timed(partial(work, pairs[:n]), n) for n in sizes}
        )

    def lexical(some: Sequence[Pair]) -> None:
        scorecard([metrics.Case(a, (b,)) for a, b in some], [b for _, b in some], {}, 0)

    yield at_two_sizes("rule gates", lambda some: [broken_rule(*p, gates) for p in some], 2000)
    yield at_two_sizes("similarity", Similarity(gates.embedding_model, runtime), 1000)
    yield at_two_sizes("entailment, one way", Entailment(gates.entailment_model, runtime), 300)
    yield at_two_sizes("grammar", Grammar(str(gates.grammar_model), runtime), 200)
    yield at_two_sizes("lexical metrics", lexical, 2000)
    yield at_two_sizes("good rate", Judge(str(judging.judge), runtime), 40)
    bert_ibleu = BertIBLEU(str(judging.bert_score_model), judging.bert_score_layers, runtime)
    yield at_two_sizes("BERT-iBLEU", bert_ibleu, 40)
    for kind in (".jsonl", ".parquet", ".csv", ".duckdb"):
        sizes = {f"{n:,} pairs": _export(workload, kind, n) for n in (10_000, 1_000_000)}
        yield Case(f"export as {kind}", "pairs", sizes)


def _export(workload: Workload, kind: str, count: int) -> Contender:
    text, path = pl.Series(workload.sentences), workload.folder / f"pairs{kind}"
    sides = (text.sample(count, with_replacement=True, seed=seed) for seed in (0, 1))
    numbers = np.random.default_rng(0).random((count, len(PAPER_FEATURES)))
    pairs = pl.DataFrame(numbers, list(PAPER_FEATURES)).with_columns(
        sentence_a=next(sides), sentence_b=next(sides)
    )

    def work() -> None:
        with connect({}) as database:
            database.register("pairs", pairs)
            database.execute("CREATE VIEW exported AS FROM pairs")
            write_pairs(database, kind, path)
        path.unlink()

    return timed(work, count)
