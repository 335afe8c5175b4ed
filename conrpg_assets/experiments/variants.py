"""Section 5: each study, as changes to a corpus's settings. Its first variant is the reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from conrpg_assets.settings.schema import Settings
from conrpg_models.errors import ConRPGError

# The paper's pipeline. Pairs from other sources would hide what the context LM does.
_PAPER = {"reuse": None, "teacher.model": None, "distillation.sentences": 0, "selection.rho": 1.0}
_SCORES = {
    "backward": ("context_left", "context_right"),
    "right-to-left": ("context_r2l",),
    "diversity": ("lexical_diversity", "syntactic_diversity"),
    "generation": ("generation_ab", "generation_ba"),
}


@dataclass(frozen=True)
class Variant:
    name: str
    description: str
    overrides: dict[str, Any]


def studies(settings: Settings) -> dict[str, list[Variant]]:
    def paper(name: str, description: str, changes: dict[str, Any]) -> Variant:
        return Variant(name, description, _PAPER | changes)

    def unweighted(features: Sequence[str]) -> dict[str, float]:
        return {f"ranking.weights.{feature}": 0.0 for feature in features}

    def sweep(setting: str, label: str, unit: str, values: list[Any]) -> list[Variant]:
        first, *others = dict.fromkeys(values)
        changed = [paper(f"{label}-{v:g}", f"{unit}: {v:g}", {setting: v}) for v in others]
        return [paper("full", f"{unit}: {first:g}", {}), *changed]

    def fractions(whole: int) -> list[int]:
        return [max(1, whole // parts) for parts in (1, 2, 4)]

    lm, candidates = settings.context_lm, settings.candidates
    every_feature = settings.ranking.features
    # Without gates, every context yields a pair and every pair is scored. Halving both sizes
    # keeps the pairs, and the time, near those of the other variants.
    ungated = {
        "gates.enabled": False,
        "ranking.added_features": [],
        "candidates.contexts": max(1, candidates.contexts // 2),
        "candidates.decoding.beams": max(2, candidates.decoding.beams // 2),
    }
    eight = [f for f in every_feature if f not in settings.ranking.added_features]
    without_gates = [
        paper("no-gates", "the eight features alone", ungated),
        paper("no-filtering", "a random pair of each context", ungated | unweighted(eight)),
    ]
    one_round = Variant("no-self-distillation", "no seed model", {"distillation.sentences": 0})
    return {
        "modules": [
            paper("full", "gates and every score", {}),
            *(
                paper(f"no-{name}", "its weights are 0; nothing is refitted", unweighted(features))
                for name, features in _SCORES.items()
            ),
            # With every score equal, pairs are taken in the order of their hashes.
            paper("random-ranking", "a random pair, after any gates", unweighted(every_feature)),
            *(without_gates if settings.gates.enabled else ()),
        ],
        "rho": sweep("selection.rho", "rho", "pairs a context", [1.0, 0.01, 0.1, 5.0]),
        "size": sweep(
            "context_lm.training.examples", "size", "sentences", fractions(lm.training.examples)
        ),
        "context": sweep(
            "context_lm.window.tokens", "context", "tokens a side", fractions(lm.window.tokens)
        ),
        "sources": [
            Variant("all-sources", "the corpus's own settings", {}),
            *([one_round] if settings.distillation.sentences else ()),
        ],
    }


def chosen_studies(settings: Settings, names: Sequence[str]) -> dict[str, list[Variant]]:
    """`names` are of studies or variants. A study's reference comes with any of its variants."""
    every, wanted = studies(settings), {name.lower() for name in names}
    known = [*every, *(one.name for _, *others in every.values() for one in others)]
    if unknown := sorted(wanted.difference(known)):
        raise ConRPGError(f"There is no study or variant {unknown[0]}. Use: {', '.join(known)}.")
    chosen = {}
    for study, (reference, *others) in every.items():
        if some := [one for one in others if not wanted or wanted & {study, one.name}]:
            chosen[study] = [reference, *some]
    return chosen
