"""`conrpg run`: one Dagster run of the pipeline, in this process."""

import os
import re
import sys
from pathlib import Path
from typing import Any

from conrpg_assets.cli.summary import print_summary
from conrpg_assets.home import dagster_home, setup_lock
from conrpg_assets.readers.documents import skipped_files
from conrpg_assets.settings.request import Request
from conrpg_assets.stages.graph import STAGES
from conrpg_assets.store.corpus import DEMO, Corpus
from conrpg_models.errors import ConRPGError


def run_pipeline(
    paths: list[str],
    name: str | None,
    profile: str | None,
    overrides: dict[str, Any],
    until: str | None,
) -> None:
    assets = list(STAGES)
    if until and until not in assets:
        raise ConRPGError(f"There is no asset {until}. Use one of: {', '.join(assets)}.")
    corpus = Corpus(name or (_name_for(Path(paths[0])) if paths else DEMO))
    earlier = corpus.last_request() if name and not paths else Request()
    request = Request(paths, profile and profile.lower(), overrides).after(earlier).checked()
    wanted = assets[: assets.index(until) + 1] if until else assets

    origin = ", ".join(request.corpus) or "the State of the Union speeches"
    print(f"Running {corpus.name} with the {request.profile} profile on {origin}", file=sys.stderr)
    if skipped := skipped_files(request.corpus):
        print(
            f"Files skipped for their format: {len(skipped)}, such as {skipped[0]}", file=sys.stderr
        )
    for other in filter(Corpus.is_running, Corpus.all()):
        effect = "This run waits for it" if other.name == corpus.name else "Model stages take turns"
        print(f"{other.name} is running already. {effect}.", file=sys.stderr)
    cached = _execute(corpus, request, wanted)
    print_summary(corpus, cached)


def _name_for(path: Path) -> str:
    stem = path.resolve().name.partition(".")[0]
    return re.sub(r"[^A-Za-z0-9_-]+", "_", stem).strip("_-")[:64] or "corpus"


def _execute(corpus: Corpus, request: Request, assets: list[str]) -> dict[str, bool]:
    """Whether each asset was cached."""
    import dagster as dg

    from conrpg_assets.definitions import definitions
    from conrpg_assets.orchestration.assets import CORPORA
    from conrpg_assets.orchestration.launchpad import config_from

    with setup_lock():
        os.environ["DAGSTER_HOME"] = str(dagster_home())
        instance = dg.DagsterInstance.get()
    with instance:
        instance.add_dynamic_partitions(CORPORA, [corpus.name])
        result = definitions.resolve_job_def("pipeline").execute_in_process(
            run_config={
                "resources": {"conrpg": {"config": config_from(request)}},
                "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
            },
            instance=instance,
            partition_key=corpus.name,
            asset_selection=[dg.AssetKey(asset) for asset in assets],
            raise_on_error=False,
        )
    if not result.success:
        raise ConRPGError(_explain(result))
    made = (event.materialization for event in result.get_asset_materialization_events())
    return {one.asset_key.path[0]: bool(one.metadata["cached"].value) for one in made}


def _explain(result: Any) -> str:
    from conrpg_assets.stages.checks import Finding, failure_message

    checks = result.get_asset_check_evaluations()
    if message := failure_message({c.check_name: Finding(c.passed, c.description) for c in checks}):
        return message
    for event in result.all_events:
        if error := getattr(event.event_specific_data, "error", None):
            while error.cause:
                error = error.cause
            if error.cls_name == "Failure":
                return str(error.message.partition("Failure: ")[2].strip())
            if error.cls_name not in ("DagsterExecutionInterruptedError", "KeyboardInterrupt"):
                return f"{event.step_key} failed unexpectedly.\n{error.to_string()}"
    return "The run was interrupted. The same command resumes it."
