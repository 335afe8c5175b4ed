"""The Dagster code location."""

import dagster as dg

from conrpg_assets.orchestration.assets import asset_for, selected_pairs_checks
from conrpg_assets.orchestration.resources import pipeline_resource
from conrpg_assets.stages.graph import STAGES

definitions = dg.Definitions(
    assets=[asset_for(stage) for stage in STAGES.values()],
    asset_checks=[selected_pairs_checks],
    jobs=[dg.define_asset_job("pipeline", description="Raw text to a paraphraser.")],
    resources={"conrpg": pipeline_resource},
    # The stages run one after another, and share a lock and an MLflow run.
    executor=dg.in_process_executor,
)
