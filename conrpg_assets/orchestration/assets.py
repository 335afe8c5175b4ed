"""Each stage as an asset, and the checks on selected_pairs."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from conrpg_assets.orchestration.resources import Pipeline, plain_failures
from conrpg_assets.stages.checks import CHECKS, check_pairs
from conrpg_assets.stages.graph import Stage

CORPORA = "corpora"
_PARTITIONS = dg.DynamicPartitionsDefinition(name=CORPORA)
# What follows the corpus's name in the model registry.
_REGISTERED = {"paraphrase_model": "", "finetuned_model": "-finetuned"}


def asset_for(stage: Stage) -> dg.AssetsDefinition:
    @dg.asset(
        name=stage.name,
        description=stage.description,
        deps=stage.inputs,
        partitions_def=_PARTITIONS,
        group_name="conrpg",
        code_version=str(stage.version),
        pool="gpu" if stage.uses_models else None,
        required_resource_keys={"conrpg"},
    )
    def asset(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        from conrpg_assets.stages.runner import materialize

        pipeline: Pipeline = context.resources.conrpg
        tracker = pipeline.tracker
        with plain_failures(), tracker.stage(stage.name) as run_id:
            output, cached = materialize(stage, pipeline.corpus, pipeline.request, context.log.info)
            tracker.record(run_id, stage.name, output, cached)
            metadata: dict[str, Any] = {
                "cached": cached,
                "folder": dg.MetadataValue.path(output.folder),
                "mlflow": dg.MetadataValue.url(tracker.url(run_id)),
                **output.manifest["notes"],
                **output.manifest["metrics"],
            }
            if stage.name in _REGISTERED and output.model.exists():
                metadata["registered_as"] = tracker.register(
                    run_id, output, _REGISTERED[stage.name]
                )
        return dg.MaterializeResult(metadata=metadata, data_version=dg.DataVersion(output.key))

    return asset


@dg.multi_asset_check(
    specs=[
        dg.AssetCheckSpec(name, asset="selected_pairs", description=c.description, blocking=True)
        for name, c in CHECKS.items()
    ],
    required_resource_keys={"conrpg"},
)
def selected_pairs_checks(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
    pipeline: Pipeline = context.resources.conrpg
    with plain_failures():
        pairs = pipeline.corpus.require("selected_pairs")["selected_pairs"]
        findings = check_pairs(pairs, pipeline.request.settings().checks)
    pipeline.tracker.failed |= not all(finding.passed for finding in findings.values())
    for name, finding in findings.items():
        yield dg.AssetCheckResult(
            check_name=name, passed=finding.passed, description=finding.message
        )
