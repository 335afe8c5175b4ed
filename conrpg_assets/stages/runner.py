"""Keys, builds, resumes and publishes a stage."""

import gc
import shutil
import sys
import time
from collections.abc import Callable, Mapping
from importlib import import_module

import psutil

from conrpg_assets.settings.request import Request
from conrpg_assets.stages.checks import require_passed_checks
from conrpg_assets.stages.fresh_process import call_in_fresh_process
from conrpg_assets.stages.graph import BASELINES, STAGES, Stage
from conrpg_assets.stages.held_back import register_held_back
from conrpg_assets.stages.job import Job
from conrpg_assets.store.corpus import Corpus, Output
from conrpg_assets.store.damage import checksums, damaged_files, discard
from conrpg_assets.store.tables import connect, publish
from conrpg_models.errors import ConRPGError

_BY_NAME = {stage.name: stage for stage in (*STAGES.values(), *BASELINES.values())}
# Running models leaves glibc's heap in fragments, and a later stage then takes half as long again.
# A fresh process costs a few seconds, so short runs stay in this one.
_SECONDS_UNTIL_WORN = 120
_seconds_on_models: list[float] = []
# A collection takes up to a second, however little it frees.
_BYTES_WORTH_COLLECTING = 2**27


def materialize(
    stage: Stage, corpus: Corpus, request: Request, log: Callable[[str], None]
) -> tuple[Output, bool]:
    """The stage's output, and whether it was there already."""
    settings = request.settings()
    if settings.adapt == corpus.name:
        raise ConRPGError(f"{corpus.name} cannot adapt its own model. Give it another --name.")
    inputs: dict[str, Output] = {}
    for asset in stage.inputs:
        inputs |= corpus.require(asset)
    for asset, one in inputs.items():
        if damaged := damaged_files(one):
            raise ConRPGError(f"{damaged[0]} is damaged. Materialize {asset} again to replace it.")
    if "selected_pairs" in inputs:
        # Dagster's blocking checks stop only their own run.
        require_passed_checks(inputs["selected_pairs"], settings.checks)
    output, cached = build(stage, corpus, request, inputs, log)

    before = corpus.current()
    after = before | {stage.name: output}
    if output.parts() and (after != before or not corpus.database.exists()):
        publish(corpus, {asset: one for asset, one in after.items() if not damaged_files(one)})
    corpus.set_current(after)
    return output, cached


def build(
    stage: Stage,
    corpus: Corpus,
    request: Request,
    inputs: Mapping[str, Output],
    log: Callable[[str], None] = lambda message: None,
) -> tuple[Output, bool]:
    """The same from any `inputs`, without making the output the corpus's current one."""
    output = corpus.output(stage.name, stage.key(request, inputs))
    if damaged := damaged_files(output):
        log(notice := f"{damaged[0]} is damaged, so it is computed again.")
        print(notice, file=sys.stderr)
        discard(output, damaged)
        output = Output(output.folder)  # without the manifest that it has read
    if output.finished:
        return output, True
    if stage.uses_models and sum(_seconds_on_models) >= _SECONDS_UNTIL_WORN:
        call_in_fresh_process(_compute, stage.name, request, dict(inputs), output, log=log)
    else:
        _compute(stage.name, request, inputs, output, log)
    return output, False


def _compute(
    name: str,
    request: Request,
    inputs: Mapping[str, Output],
    output: Output,
    log: Callable[[str], None],
) -> None:
    stage, settings = _BY_NAME[name], request.settings()
    began, chosen = time.monotonic(), stage.chosen_settings(settings)
    if stage.uses_models:
        from conrpg_assets.model_process import prepare_for_models
        from conrpg_models.network.runtime import release_freed_memory

        prepare_for_models()
    resident, held_back = _resident_bytes(), stage.held_back(settings, inputs)
    output.folder.mkdir(parents=True, exist_ok=True)
    output.folder.touch()  # the newest folder is the one in progress
    with output.scratch() as scratch, connect(inputs, scratch) as database:
        register_held_back(database, held_back)
        job = Job(stage.name, request, settings, chosen, inputs, output, database, scratch, log)
        import_module(f"conrpg_assets.stages.{stage.name}").build(job)
    if stage.key(request, inputs) != output.key:
        shutil.rmtree(output.folder)
        raise ConRPGError(f"A file changed while {stage.name} was reading it. Run again.")
    output.finish(
        {
            "inputs": {asset: inputs[asset].key for asset in stage.inputs},
            "settings": chosen,
            "metrics": {**job.metrics, "seconds": round(time.monotonic() - began, 1)},
            "curves": job.curves,
            "notes": job.host.notes | job.notes,
            "held_back": held_back,
            "checksums": checksums(output),
        }
    )
    # Models sit in reference cycles, and the next stage needs their memory.
    is_on_cpu = job.host.notes.get("device", "cpu") == "cpu"
    if not is_on_cpu or _resident_bytes() - resident > _BYTES_WORTH_COLLECTING:
        gc.collect()
    if stage.uses_models:
        release_freed_memory()
        _seconds_on_models.append(time.monotonic() - began)


def _resident_bytes() -> int:
    return psutil.Process().memory_info().rss
