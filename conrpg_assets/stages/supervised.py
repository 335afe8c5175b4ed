"""The user's labelled pairs, split for fine-tuning."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from conrpg_assets.readers.pairs import read_pairs
from conrpg_assets.settings.schema import Settings
from conrpg_assets.stages.held_back import evaluation_cases, sentences_of
from conrpg_assets.store.tables import connect, query
from conrpg_models.metrics import Case

# Without a validation file, this share of the rows is set aside.
_HELD_OUT_SHARE = 0.1


@dataclass(frozen=True)
class Supervised:
    pairs: pl.DataFrame  # every given pair, with its `outcome`
    validation: list[Case]

    def digest(self) -> str:
        return hashlib.sha256(f"{self.pairs.write_csv()}{self.validation}".encode()).hexdigest()


def supervised(settings: Settings) -> Supervised:
    options, columns = settings.finetuning, settings.evaluation.columns
    cases = list(read_pairs(Path(options.pairs or ""), columns))
    if options.valid:
        validation = list(read_pairs(Path(options.valid), columns))
    else:
        cases.sort(key=lambda case: hashlib.sha256(repr(case).encode()).digest())
        count = min(options.validation_rows, max(1, round(_HELD_OUT_SHARE * len(cases))))
        validation, cases = cases[:count], cases[count:]
    rows = [(case.source, reference) for case in cases for reference in case.references]
    with connect({}) as database:
        names = {"sentence_a": str, "sentence_b": str}
        database.register("given", pl.DataFrame(rows, schema=names, orient="row"))
        barred = [*validation, *evaluation_cases(settings.evaluation)]
        database.register("evaluated", sentences_of(barred))
        chosen = {"both_directions": options.both_directions}
        pairs = database.sql(query("finetuning_pairs"), params=chosen).pl()
    return Supervised(pairs, validation[: options.validation_rows])
