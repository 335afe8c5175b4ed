"""Builds variants beside a corpus's current outputs, which they reuse and never replace."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from conrpg_assets.experiments.variants import Variant
from conrpg_assets.orchestration.tracking import Tracker
from conrpg_assets.settings.request import Request
from conrpg_assets.stages.graph import STAGES
from conrpg_assets.stages.runner import build
from conrpg_assets.store.corpus import Corpus, Output
from conrpg_models.metrics.intervals import estimate


@dataclass(frozen=True)
class Outcome:
    outputs: dict[str, Output]
    benchmark: str

    def ibleu_by_row(self) -> pl.Series:
        rows = pl.read_parquet(self.outputs["evaluation"].parts("evaluation_rows"), glob=False)
        return rows.filter(set=self.benchmark)["ibleu"]

    def row(self, reference: Outcome) -> dict[str, Any]:
        """`change` is the paired difference in iBLEU from the reference."""
        metrics = self.outputs["evaluation"].manifest["metrics"]
        prefix = f"{self.benchmark}."
        change = estimate(self.ibleu_by_row() - reference.ibleu_by_row())
        own = [one for asset, one in self.outputs.items() if one != reference.outputs[asset]]
        return {
            "pairs": self.outputs["selected_pairs"].manifest["metrics"].get("pairs.kept", 0),
            "change": round(change.value, 2),
            "change.low": round(change.low, 2),
            "change.high": round(change.high, 2),
            "seconds": round(sum(one.manifest["metrics"]["seconds"] for one in own)),
            **{k.removeprefix(prefix): v for k, v in metrics.items() if k.startswith(prefix)},
        }


def run_variant(
    corpus: Corpus, base: Request, variant: Variant, log: Callable[[str], None]
) -> dict[str, Output]:
    """The checks are left out: a variant is meant to have worse pairs, and is never published."""
    request = replace(base, overrides=base.overrides | variant.overrides)
    tracker = Tracker(corpus.name, request, variant.name, {"variant": variant.name})
    outputs: dict[str, Output] = {}
    try:
        for stage in STAGES.values():
            inputs: dict[str, Output] = {}
            for asset in stage.inputs:
                inputs |= outputs[asset].lineage()
            with tracker.stage(stage.name) as run_id:
                outputs[stage.name], cached = build(stage, corpus, request, inputs)
                tracker.record(run_id, stage.name, outputs[stage.name], cached)
            if not cached:
                log(f"  {stage.name}: {outputs[stage.name].manifest['metrics']['seconds']:.0f} s")
    finally:
        tracker.close()
    return outputs
