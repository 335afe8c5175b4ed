"""Each stage as an asset, the champion, and the checks on selected_pairs."""

from collections.abc import Iterator

import dagster as dg

from conrpg_assets.orchestration.corpora import FILES, PARTITIONS
from conrpg_assets.orchestration.resources import Pipeline, plain_failures
from conrpg_assets.stages.checks import CHECKS, check_pairs
from conrpg_assets.stages.graph import Stage

corpus_files = dg.AssetSpec(
    FILES,
    description="A corpus's own files. When they change, `corpus_shards` shows as unsynced.",
    partitions_def=PARTITIONS,
    group_name="conrpg",
)


def asset_for(stage: Stage) -> dg.AssetsDefinition:
    @dg.asset(
        name=stage.name,
        description=stage.description,
        deps=stage.inputs or [FILES],
        partitions_def=PARTITIONS,
        group_name="conrpg",
        code_version=str(stage.version),
        pool="gpu" if stage.uses_models else None,
        required_resource_keys={"conrpg"},
    )
    def asset(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        from conrpg_assets.orchestration.metadata import output_metadata
        from conrpg_assets.orchestration.registry import SUFFIXES, Registry
        from conrpg_assets.stages.runner import materialize

        pipeline: Pipeline = context.resources.conrpg
        tracker = pipeline.tracker
        with plain_failures(), tracker.stage(stage.name) as run_id:
            output, cached = materialize(stage, pipeline.corpus, pipeline.request, context.log.info)
            tracker.record(run_id, stage.name, output, cached)
            link = dg.MetadataValue.url(tracker.url(run_id))
            metadata = {"mlflow": link, "cached": cached, **output_metadata(output)}
            if stage.name in SUFFIXES and output.model.exists():
                registry = Registry(pipeline.corpus, stage.name)
                version = registry.register(run_id, output).version
                metadata["registered_as"] = f"{registry.name}/{version}"
        return dg.MaterializeResult(metadata=metadata, data_version=dg.DataVersion(output.key))

    return asset


@dg.asset(
    deps=["evaluation"],
    partitions_def=PARTITIONS,
    group_name="conrpg",
    pool="gpu",
    required_resource_keys={"conrpg"},
)
def champion(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """The model that `conrpg paraphrase` uses. A new one takes over if it is no worse."""
    from conrpg_assets.orchestration.champion import hold_contest

    pipeline: Pipeline = context.resources.conrpg
    with plain_failures(), pipeline.tracker.stage("champion") as run_id:
        result = hold_contest(pipeline.corpus, pipeline.request, context.log.info)
        pipeline.tracker.tag(run_id, result)
    link = dg.MetadataValue.url(pipeline.tracker.url(run_id))
    return dg.MaterializeResult(
        metadata={**result, "mlflow": link}, data_version=dg.DataVersion(result["champion"])
    )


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
