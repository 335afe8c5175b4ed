"""Great Expectations suites that selected_pairs must pass before anything trains on it."""

import hashlib
import math
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from conrpg_assets.settings.schema import Checks
from conrpg_assets.store.corpus import Output, read_json, write_json
from conrpg_assets.store.tables import connect, query
from conrpg_models.errors import ConRPGError

_VERSION = 1
# Great Expectations needs pandas, which takes about 450 MB per million rows.
_ROWS_AT_A_TIME = 500_000


@dataclass(frozen=True)
class Check:
    description: str
    advice: str


_DAMAGED = "Selection never keeps these, so the output is damaged: delete its folder and run again."
CHECKS = {
    "enough_rows": Check(
        "There are enough pairs to train on.",
        "`conrpg sql funnel` shows where they were lost. Add text, raise candidates.contexts or "
        "selection.rho, loosen the gates, or lower checks.min_pairs.",
    ),
    "finite_scores": Check("No score or feature is null, NaN or infinite.", _DAMAGED),
    "no_copies": Check("No pair differs only in case, spacing or punctuation.", _DAMAGED),
    "no_duplicates": Check("No pair occurs twice, in either order.", _DAMAGED),
    "sane_lengths": Check(
        "Sentences are of a usable length, and alike in length.",
        "Narrow min_tokens and max_tokens under candidates.decoding, or raise checks.max_words "
        "and checks.max_length_ratio.",
    ),
    "diversity_in_range": Check(
        "The two sentences read differently.",
        "Lower gates.max_overlap, raise ranking.weights.lexical_diversity, or lower "
        "checks.min_diversity.",
    ),
    "meaning_in_range": Check(
        "The two sentences mean the same.",
        "Raise gates.min_entailment, lower selection.rho, or lower checks.min_entailment "
        "(checks.min_generation without gates).",
    ),
    "within_rho": Check("No context has more pairs than rho allows.", _DAMAGED),
}


@dataclass(frozen=True)
class Finding:
    passed: bool
    message: str


@dataclass(frozen=True)
class _Range:
    """A column of sql/check_pairs.sql, and the values that `mostly` of its rows must have."""

    column: str
    low: float | None = None
    high: float | None = None
    mostly: float = 1.0

    def __str__(self) -> str:
        bounds = {"at least": self.low, "at most": self.high}
        limits = " and ".join(f"{word} {x:g}" for word, x in bounds.items() if x is not None)
        return f"{self.column} of {limits}"


def check_pairs(pairs: Output, limits: Checks) -> dict[str, Finding]:
    """Findings are kept with the pairs, so the same limits are tested once."""
    digest = hashlib.sha256(repr((_VERSION, limits)).encode()).hexdigest()[:16]
    path = pairs.folder / f"checks-{digest}.json"
    if not path.exists():
        write_json(path, {name: asdict(found) for name, found in _validate(pairs, limits).items()})
    stored = read_json(path)
    return {name: Finding(**stored[name]) for name in CHECKS}


def failure_message(findings: dict[str, Finding]) -> str:
    """Empty if every check passed."""
    failed = [
        f"\n  {name}: {found.message}" for name, found in findings.items() if not found.passed
    ]
    lead = "selected_pairs failed its checks, so no model is trained on it."
    return lead + "".join(failed) if failed else ""


def require_passed_checks(pairs: Output, limits: Checks) -> None:
    if message := failure_message(check_pairs(pairs, limits)):
        raise ConRPGError(message)


def _ranges(limits: Checks, rho: float, gated: bool) -> dict[str, list[_Range]]:
    mostly = limits.mostly
    return {
        "finite_scores": [_Range("broken_scores", high=0)],
        "no_copies": [_Range("distinct_wordings", low=2)],
        "no_duplicates": [_Range("occurrences", high=1)],
        "sane_lengths": [
            _Range("words", 1, limits.max_words, mostly),
            _Range("length_ratio", high=limits.max_length_ratio, mostly=mostly),
        ],
        "diversity_in_range": [_Range("diversity", limits.min_diversity, 1, mostly)],
        "meaning_in_range": [
            _Range("entailment", limits.min_entailment, 1, mostly)
            if gated
            else _Range("generation", limits.min_generation, 0, mostly)
        ],
        "within_rho": [_Range("pairs_in_context", high=math.ceil(rho))],
    }


def _validate(pairs: Output, limits: Checks) -> dict[str, Finding]:
    import great_expectations as gx
    import pandas as pd
    from great_expectations.data_context.types.base import ProgressBarsConfig

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("conrpg").add_dataframe_asset("selected_pairs")
    batches = asset.add_batch_definition_whole_dataframe("part")

    def outside(frame: Any, name: str, ranges: list[_Range]) -> Counter[_Range]:
        between = gx.expectations.ExpectColumnValuesToBeBetween
        suite = gx.ExpectationSuite(
            name, [between(column=r.column, min_value=r.low, max_value=r.high) for r in ranges]
        )
        # BASIC returns counts and no cell values.
        report = batches.get_batch({"dataframe": frame}).validate(suite, result_format="BASIC")
        by_column = {r.expectation_config.kwargs["column"]: r.result for r in report.results}
        # A missing value passes an expectation, so it is counted here.
        return Counter(
            {
                r: sum(by_column[r.column][f"{k}_count"] for k in ("unexpected", "missing"))
                for r in ranges
            }
        )

    with connect({"selected_pairs": pairs}) as database:
        [(total, gated)] = database.sql(
            "SELECT count(*), count(entailment) > 0 FROM selected_pairs"
        ).fetchall()
        suites = _ranges(limits, pairs.manifest["settings"]["selection.rho"], gated)
        faults: Counter[_Range] = Counter()
        for part in database.sql(query("check_pairs")).to_arrow_reader(_ROWS_AT_A_TIME):
            frame = part.to_pandas()
            for name, ranges in suites.items():
                faults += outside(frame, name, ranges)

    too_few = outside(pd.DataFrame({"pairs": [total]}), "rows", [_Range("pairs", limits.min_pairs)])
    problems = {
        "enough_rows": [f"{total:,} pairs were selected; {limits.min_pairs:,} are needed."]
        * too_few.total()
    }
    for name, ranges in suites.items():
        problems[name] = [
            f"{faults[r]:,} of {total:,} pairs lack {r}; {r.mostly:.0%} must have it."
            for r in ranges
            if total - faults[r] < r.mostly * total
        ]
    return {
        name: Finding(False, " ".join([*found, CHECKS[name].advice]))
        if found
        else Finding(True, CHECKS[name].description)
        for name, found in problems.items()
    }
