"""`conrpg plan`."""

import json
import math
import shutil

import polars as pl

from conrpg_assets.cli.run import resolve
from conrpg_assets.cli.terminal import clock, gigabytes, print_table
from conrpg_assets.home import home
from conrpg_assets.planning.steps import Step, steps
from conrpg_assets.readers.documents import read_documents
from conrpg_assets.settings.request import Request
from conrpg_assets.stages.borrowing import REUSABLE, reused_model
from conrpg_assets.stages.graph import STAGES
from conrpg_assets.stages.mining import extendable
from conrpg_assets.store.corpus import Corpus


def print_plan(given: Request, name: str | None, until: str | None, as_json: bool) -> None:
    corpus, request, assets = resolve(given, name, until)
    planned = steps(corpus, request, assets)
    due = _estimates(corpus, request, planned) if any(s.reason for s in planned.values()) else {}
    rows = [(asset, step.reason, *due.get(asset, (0, 0))) for asset, step in planned.items()]
    if as_json:
        for asset, reason, seconds, size in rows:
            row = {"asset": asset, "cached": not reason, "reason": reason}
            print(json.dumps(row | {"seconds": seconds, "bytes": size}))
        return
    print_table(
        ["asset", "would run because", "time", "disk"],
        [
            (a, why, clock(t), gigabytes(size)) if why else (a, "(cached)", "", "")
            for a, why, t, size in rows
        ],
    )
    if not due:
        print("\nEverything is cached.")
        return
    seconds, size = map(sum, zip(*due.values(), strict=True))
    free = shutil.disk_usage(next(p for p in (home(), *home().parents) if p.exists())).free
    print(
        f"\nAbout {math.ceil(seconds / 60)} minutes and {gigabytes(size)}, of {gigabytes(free)} "
        "free. Downloads of models are not counted."
    )


def _estimates(
    corpus: Corpus, request: Request, planned: dict[str, Step]
) -> dict[str, tuple[int, int]]:
    """Seconds and bytes of each asset that would run."""
    from conrpg_assets.model_process import prepare_for_models
    from conrpg_assets.planning.costs import Estimator
    from conrpg_assets.planning.probe import probe
    from conrpg_models.network.runtime import choose_runtime

    settings, current = request.settings(), corpus.current()
    known = set()
    if "corpus_shards" in current:
        parts = current["corpus_shards"].parts("documents")
        known = set(pl.read_parquet(parts, glob=False)["document_id"])
    words = [0, 0]  # new, and known
    for one in read_documents(request.corpus, settings):
        words[one.id in known] += one.text.count(" ") + 1

    models = {asset: reused_model(settings, corpus, asset) for asset in REUSABLE}
    shares: dict[str, float] = {asset: 0 for asset, model in models.items() if model}
    lm = models["context_lm"]
    for asset, last in current.items():
        if settings.reuse and extendable(last, STAGES[asset].chosen_settings(settings), lm):
            shares[asset] = min(1, words[0] / max(words[1], 1))
    prepare_for_models()
    every = Estimator(settings, sum(words), probe(choose_runtime(settings.compute))).costs(shares)
    return {
        a: (round(every[a].seconds), round(every[a].disk)) for a in planned if planned[a].reason
    }
