"""Which assets a request would find cached, and why the others would run."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from conrpg_assets.settings.request import Request
from conrpg_assets.stages.graph import STAGES, Stage
from conrpg_assets.store.corpus import Corpus, Output


@dataclass(frozen=True)
class Step:
    output: Output
    reason: str | None  # None if it is cached


def steps(corpus: Corpus, request: Request, assets: Iterable[str]) -> dict[str, Step]:
    planned: dict[str, Output] = {}
    found, current = {}, corpus.current()
    for stage in (STAGES[asset] for asset in assets if asset in STAGES):
        output = planned[stage.name] = corpus.output(stage.name, stage.key(request, planned))
        reason = None if output.finished else _why(stage, request, planned, current.get(stage.name))
        found[stage.name] = Step(output, reason)
    return found


def _why(stage: Stage, request: Request, planned: Mapping[str, Output], last: Output | None) -> str:
    if planned[stage.name].folder.exists():
        return "resumes"
    if not last:
        return "never run"
    before = last.manifest["settings"]
    now = json.loads(json.dumps(stage.chosen_settings(request.settings())))
    changed = [name for name, value in now.items() if before.get(name) != value]
    if changed := changed or [a for a in stage.inputs if last.inputs().get(a) != planned[a]]:
        return f"{', '.join(changed[:3])}{' and more' * (len(changed) > 3)} changed"
    return "the text changed" if stage.name == "corpus_shards" else "a file or model changed"
