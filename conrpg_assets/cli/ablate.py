"""`conrpg ablate`: runs the studies, and reports each as a table, a plot and an MLflow run."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import polars as pl

from conrpg_assets.cli.corpora import choose_corpus
from conrpg_assets.cli.terminal import print_table
from conrpg_assets.experiments.measuring import set_names, with_interval
from conrpg_assets.experiments.variants import chosen_studies
from conrpg_assets.readers.pairs import read_pairs
from conrpg_assets.settings.request import Request
from conrpg_assets.store.corpus import Corpus
from conrpg_models.errors import ConRPGError

_EVALUATION = {
    "finetuning.pairs": None,
    "finetuning.valid": None,
    "evaluation.decoding": "benchmark",
    "evaluation.held_out": 0,
    "evaluation.valid": None,
}


def _log(message: str) -> None:
    print(message, file=sys.stderr)


def ablate(
    file: Path, name: str | None, only: list[str], overrides: dict[str, Any], as_json: bool
) -> None:
    corpus = choose_corpus(name, "paraphrase_model")
    overrides = _EVALUATION | overrides | {"evaluation.files": [str(file)]}
    request = Request(overrides=overrides).after(corpus.last_request()).checked()
    next(read_pairs(file, request.settings().evaluation.columns))
    chosen = chosen_studies(request.settings(), only)
    [benchmark] = set_names([str(file)])

    from conrpg_assets.experiments.ablation import Outcome, run_variant

    if corpus.is_running():
        _log(f"{corpus.name} is running already. This waits for it.")
    outcomes, failures = dict[str, Outcome](), []
    with corpus.lock():
        for study, variants in chosen.items():
            for variant in (one for one in variants if one.name not in outcomes):
                _log(f"{study}: {variant.name}")
                try:
                    outputs = run_variant(corpus, request, variant, _log)
                    outcomes[variant.name] = Outcome(outputs, benchmark)
                except ConRPGError as error:
                    if variant is variants[0]:
                        raise
                    failures.append(f"\n  {variant.name}: {error}")
            rows = [
                {"study": study, "variant": one.name, "description": one.description}
                | outcomes[one.name].row(outcomes[variants[0].name])
                for one in variants
                if one.name in outcomes
            ]
            _report(corpus, f"{study} on {benchmark}", rows, as_json)
    if failures:
        raise ConRPGError("Some variants failed:" + "".join(failures))


def _report(corpus: Corpus, title: str, rows: list[dict[str, Any]], as_json: bool) -> None:
    from conrpg_assets.experiments.plots import plot_study
    from conrpg_assets.orchestration.tracking import log_result

    stem = corpus.folder / "ablations" / title.replace(" ", "_")
    stem.parent.mkdir(exist_ok=True)
    table, plot = stem.with_suffix(".csv"), stem.with_suffix(".png")
    pl.DataFrame(rows).write_csv(table)
    plot_study(rows, title, plot)

    def files(folder: Path) -> None:
        for path in (table, plot):
            shutil.copy(path, folder)

    metrics = {
        f"{row['variant']}.{name}": row[name] for row in rows for name in ("ibleu", "change")
    }
    tags = {"kind": "ablation", "corpus": corpus.name}
    log_result(f"{corpus.name}: {title}", tags, {"study": rows[0]["study"]}, metrics, files)
    if as_json:
        print(*map(json.dumps, rows), sep="\n", flush=True)
        return
    print(f"\n{title}: {rows[0]['rows']:,} rows, with 95% intervals")
    shown = [
        [row["variant"], row["description"], row["pairs"]]
        + [with_interval(row, name) for name in ("ibleu", "change")]
        for row in rows
    ]
    copy = ["copy", "the input itself", "", with_interval(rows[0], "copy.ibleu"), ""]
    print_table(["variant", "what it is", "pairs", "iBLEU", "change"], [*shown, copy])
    print(f"Table and plot: {table}, {plot.name}", flush=True)
