"""The Dagster code location."""

import dagster as dg

from conrpg_assets.orchestration.assets import (
    asset_for,
    champion,
    corpus_files,
    selected_pairs_checks,
)
from conrpg_assets.orchestration.automation import (
    changed_files,
    inbox_sensor,
    killed_runs,
    nightly_inbox,
)
from conrpg_assets.orchestration.resources import pipeline_resource
from conrpg_assets.stages.graph import STAGES

definitions = dg.Definitions(
    assets=[corpus_files, *map(asset_for, STAGES.values()), champion],
    asset_checks=[selected_pairs_checks],
    jobs=[dg.define_asset_job("pipeline", description="Raw text to a paraphraser.")],
    sensors=[inbox_sensor, changed_files, killed_runs],
    schedules=[nightly_inbox],
    resources={"conrpg": pipeline_resource},
    # The stages run one after another, and share a lock and an MLflow run.
    executor=dg.in_process_executor,
)
