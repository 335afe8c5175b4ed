"""Great Expectations suites that selected_pairs must pass before anything trains on it."""

import hashlib
import math
from collections import Counter
from dataclasses import asdict, dataclass

from conrpg_assets.settings.schema import Checks
from conrpg_assets.stages.expectations import Range, Validator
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


def _suites(limits: Checks, rho: float, gated: bool) -> dict[str, list[Range]]:
    """The columns are those of sql/check_pairs.sql."""
    mostly = limits.mostly
    return {
        "finite_scores": [Range("broken_scores", high=0)],
        "no_copies": [Range("distinct_wordings", low=2)],
        "no_duplicates": [Range("occurrences", high=1)],
        "sane_lengths": [
            Range("words", 1, limits.max_words, mostly),
            Range("length_ratio", high=limits.max_length_ratio, mostly=mostly),
        ],
        "diversity_in_range": [Range("diversity", limits.min_diversity, 1, mostly)],
        "meaning_in_range": [
            Range("entailment", limits.min_entailment, 1, mostly)
            if gated
            else Range("generation", limits.min_generation, 0, mostly)
        ],
        "within_rho": [Range("pairs_in_context", high=math.ceil(rho))],
    }


def _validate(pairs: Output, limits: Checks) -> dict[str, Finding]:
    validator = Validator()
    faults: Counter[Range] = Counter()
    with connect({"selected_pairs": pairs}, pairs.folder) as database:
        sizes = database.sql(
            "SELECT count(*) AS pairs, count(entailment) AS gated FROM selected_pairs"
        )
        [(total, gated)] = sizes.fetchall()
        too_few = validator.rows_outside(sizes.df(), "rows", [Range("pairs", limits.min_pairs)])
        suites = _suites(limits, pairs.manifest["settings"]["selection.rho"], gated > 0)
        for part in database.sql(query("check_pairs")).to_arrow_reader(_ROWS_AT_A_TIME):
            frame = part.to_pandas()
            for name, ranges in suites.items():
                faults += validator.rows_outside(frame, name, ranges)

    problems = {
        name: " ".join(
            f"{faults[r]:,} of {total:,} pairs lack {r}; {r.mostly:.0%} must have it."
            for r in ranges
            if total - faults[r] < r.mostly * total
        )
        for name, ranges in suites.items()
    }
    if too_few.total():
        problems["enough_rows"] = f"{total:,} pairs were selected; {limits.min_pairs:,} are needed."
    return {
        name: Finding(False, f"{problems[name]} {check.advice}")
        if problems.get(name)
        else Finding(True, check.description)
        for name, check in CHECKS.items()
    }
