"""Section 3.3.4: preference triples with the features of both their pairs."""

from dataclasses import dataclass

import polars as pl

from conrpg_assets.readers.preferences import COLUMNS
from conrpg_assets.stages.contexts import contexts_in
from conrpg_assets.stages.gating import pairs_in
from conrpg_assets.stages.job import Job
from conrpg_assets.stages.own_columns import OwnColumns
from conrpg_assets.stages.scored_pairs import pair_scorer
from conrpg_models.gates.meaning import Entailment, Similarity
from conrpg_models.scoring.preferences import is_tie, meaning, quality

USER = "user"


@dataclass(frozen=True)
class Triples:
    """Row i of each frame is one pair of triple i.

    It has the `anchor`, the `other` sentence, the features and `labelled_by`.
    """

    better: pl.DataFrame
    worse: pl.DataFrame
    ties: int = 0

    def __add__(self, other: Triples) -> Triples:
        sides = [self.better, other.better], [self.worse, other.worse]
        better, worse = (pl.concat(side, how="diagonal_relaxed") for side in sides)
        return Triples(better, worse, self.ties + other.ties)


def users_triples(job: Job, rows: list[tuple[str, ...]], own: OwnColumns) -> Triples:
    given = pl.DataFrame(rows, schema=COLUMNS, orient="row")
    job.database.register("given", given.with_row_index("triple"))
    pairs = job.frame("given_pairs").with_columns(labelled_by=pl.lit(USER))
    score = pair_scorer(job.inputs, job.runtime)
    features = pl.DataFrame(score(contexts_in(pairs), pairs_in(pairs)))
    pairs = own.scores(pairs.hstack(features))
    if job.settings.ranking.weighs_meaning:
        pairs = _with_meaning_scores(job, pairs)
    return Triples(pairs.filter("is_better"), pairs.filter(~pl.col("is_better")))


def drawn_triples(job: Job) -> Triples:
    settings = job.settings.ranking
    pairs = job.frame("triples", seed=str(job.settings.seed), count=settings.triples)
    if settings.labeller == "lexical":
        labelled_by, meanings = "lexical stand-in", (1 - pairs["lexical_diversity"]).to_list()
    else:
        if pairs["entailment"].has_nulls():
            pairs = _with_meaning_scores(job, pairs)
        labelled_by = "model-labelled"
        meanings = list(map(meaning, pairs["similarity"], pairs["entailment"], strict=True))

    pairs = pairs.with_columns(labelled_by=pl.lit(labelled_by))
    # Each triple's two pairs are adjacent.
    merit = list(map(quality, meanings, pairs["overlap"], pairs["fluency"], strict=True))
    decided = [
        (row, row + 1) if merit[row] > merit[row + 1] else (row + 1, row)
        for row in range(0, len(pairs), 2)
        if not is_tie(merit[row], merit[row + 1])
    ]
    better, worse = (pairs[[rows[side] for rows in decided], :] for side in (0, 1))
    return Triples(better, worse, ties=len(pairs) // 2 - len(decided))


def _with_meaning_scores(job: Job, pairs: pl.DataFrame) -> pl.DataFrame:
    gates, texts = job.settings.gates, pairs_in(pairs)
    scores = Similarity(gates.embedding_model, job.runtime)(texts)
    return pairs.with_columns(
        similarity=pl.Series([similarity for similarity, _ in scores]),
        entailment=pl.Series(Entailment(gates.entailment_model, job.runtime).both_ways(texts)),
    )
