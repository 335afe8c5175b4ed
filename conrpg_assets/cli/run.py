"""`conrpg run`: one Dagster run of the pipeline, in this process."""

import os
import sys
from pathlib import Path
from typing import Any
from uuid import uuid4

from conrpg_assets.cli.summary import print_summary
from conrpg_assets.faults import explanation
from conrpg_assets.home import dagster_home, setup_lock
from conrpg_assets.readers.corpus_files import skipped_files
from conrpg_assets.settings.request import Request
from conrpg_assets.stages.graph import STAGES
from conrpg_assets.store.corpus import DEMO, Corpus, name_for
from conrpg_models.errors import ConRPGError

_ASSETS = [*STAGES, "champion"]


def resolve(
    given: Request, name: str | None, until: str | None
) -> tuple[Corpus, Request, list[str]]:
    """The corpus, the whole request and the assets that the command's arguments stand for."""
    if until and until not in _ASSETS:
        raise ConRPGError(f"There is no asset {until}. Use one of: {', '.join(_ASSETS)}.")
    paths = given.corpus
    corpus = Corpus(name or (name_for(Path(paths[0]).resolve()) if paths else DEMO))
    request = given.after(corpus.last_request() if name and not paths else Request()).checked()
    return corpus, request, _ASSETS[: _ASSETS.index(until) + 1] if until else _ASSETS


def run_pipeline(given: Request, name: str | None, until: str | None = None) -> None:
    corpus, request, wanted = resolve(given, name, until)
    origin = ", ".join(request.corpus) or "the State of the Union speeches"
    print(f"Running {corpus.name} with the {request.profile} profile on {origin}", file=sys.stderr)
    if skipped := skipped_files(request.corpus):
        print(
            f"Files skipped for their format: {len(skipped)}, such as {skipped[0]}", file=sys.stderr
        )
    for other in filter(Corpus.is_running, Corpus.all()):
        effect = "This run waits for it" if other.name == corpus.name else "Model stages take turns"
        print(f"{other.name} is running already. {effect}.", file=sys.stderr)
    made = _execute(corpus, request, wanted)
    verdict = made.pop("champion")["verdict"].value if "champion" in made else None
    print_summary(corpus, {asset: one["cached"].value for asset, one in made.items()}, verdict)


def _execute(corpus: Corpus, request: Request, assets: list[str]) -> dict[str, Any]:
    """Each asset's metadata."""
    import dagster as dg

    from conrpg_assets.definitions import definitions
    from conrpg_assets.orchestration.corpora import CORPORA
    from conrpg_assets.orchestration.launchpad import config_from
    from conrpg_assets.orchestration.liveness import mark_alive

    with setup_lock():
        os.environ["DAGSTER_HOME"] = str(dagster_home())
        instance = dg.DagsterInstance.get()
    # Before Dagster records the run, which a kill would otherwise leave as started.
    mark_alive(run_id := str(uuid4()))
    with instance:
        instance.add_dynamic_partitions(CORPORA, [corpus.name])
        result = definitions.resolve_job_def("pipeline").execute_in_process(
            run_config={
                "resources": {"conrpg": {"config": config_from(request)}},
                "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
            },
            instance=instance,
            run_id=run_id,
            partition_key=corpus.name,
            asset_selection=[dg.AssetKey(asset) for asset in assets],
            raise_on_error=False,
        )
    if not result.success:
        raise ConRPGError(_explain(result))
    made = (event.materialization for event in result.get_asset_materialization_events())
    return {one.asset_key.path[0]: one.metadata for one in made}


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
                trace = error.to_string()
                return explanation(trace) or f"{event.step_key} failed unexpectedly.\n{trace}"
    return "The run was interrupted. The same command resumes it."
