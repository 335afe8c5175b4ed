"""Gives a new model the alias `champion` if it is no worse than the one that has it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from statistics import fmean, harmonic_mean

import polars as pl

from conrpg_assets.orchestration.registry import Registry
from conrpg_assets.settings.request import Request
from conrpg_assets.stages.checks import require_passed_checks
from conrpg_assets.stages.graph import STAGES
from conrpg_assets.stages.runner import build
from conrpg_assets.store.corpus import Corpus, Output
from conrpg_models.errors import ConRPGError
from conrpg_models.scoring.diversity import lexical_diversity

_Log = Callable[[str], None]


def hold_contest(corpus: Corpus, request: Request, log: _Log) -> dict[str, str]:
    """The champion's name and the verdict on the corpus's latest model."""
    outputs, registry = corpus.require("evaluation"), Registry(corpus)
    require_passed_checks(outputs["selected_pairs"], request.settings().checks)
    model, present = outputs["paraphrase_model"], registry.champion()
    if not (version := registry.versions().get(model.key)):
        raise ConRPGError("The model is not registered. Materialize paraphrase_model again first.")
    verdict = version.tags.get("verdict", "")
    # Each model is judged once, so that moving the alias by hand lasts.
    if not present or version.tags.get("judged_by") != outputs["evaluation"].key:
        if not present or present.version == version.version:
            wins, verdict = True, verdict or "no rival"
        else:
            wins, verdict = _compare(corpus, request, outputs, registry.output(present), log)
            verdict += f" version {present.version}"
        if wins:
            registry.crown(present := version)
        registry.tag(version, "verdict", verdict)
        registry.tag(version, "judged_by", outputs["evaluation"].key)
    corpus.point(corpus.champion, registry.output(present))
    outcome = "is" if present.version == version.version else "is not"
    return {
        "champion": f"{registry.name}/{present.version}",
        "verdict": f"version {version.version} {outcome} the champion: {verdict}",
    }


def _compare(
    corpus: Corpus, request: Request, outputs: Mapping[str, Output], rival: Output, log: _Log
) -> tuple[bool, str]:
    models = outputs["paraphrase_model"], rival
    new, old = (_held_out_rows(corpus, request, outputs, model, log) for model in models)
    if new.is_empty():
        return False, "there are no held-out sentences to compare it with"
    if new["good_rate"].null_count() < len(new):
        measure, ours, theirs = (
            "good rate",
            *(fmean(r["good_rate"].drop_nulls()) for r in (new, old)),
        )
    else:
        measure, ours, theirs = "lexical score", _lexical_score(new), _lexical_score(old)
    scores = f"{ours:.1f} on {len(new)} held-out sentences, against {theirs:.1f} for"
    return ours >= theirs, f"a {measure} of {scores}"


def _held_out_rows(
    corpus: Corpus, request: Request, outputs: Mapping[str, Output], model: Output, log: _Log
) -> pl.DataFrame:
    """From the model's own evaluation if that was on today's sentences, or else from a new one."""
    stage = STAGES["evaluation"]
    inputs = {"corpus_shards": outputs["corpus_shards"], "paraphrase_model": model}
    alike = [
        one
        for one in stage.siblings_alike(request, outputs["evaluation"])
        if one.inputs().items() >= inputs.items() and one.manifest["notes"]["model"] == model.asset
    ]
    if not alike:
        plain = replace(request, overrides=request.overrides | {"evaluation.files": []})
        inputs["finetuned_model"] = corpus.output("finetuned_model", "none")
        alike = [build(stage, corpus, plain, inputs, log)[0]]
    parts = alike[0].parts("evaluation_rows")
    return pl.read_parquet(parts, glob=False).filter(set="held_out") if parts else pl.DataFrame()


def _lexical_score(rows: pl.DataFrame) -> float:
    """With no judge: it rewards keeping the words and changing the phrases. No output is 0."""
    return 100 * fmean(
        harmonic_mean([1 - lexical_diversity(source, output), max(0, 1 - bleu / 100)])
        if output
        else 0
        for source, output, bleu in rows.select("source", "output", "self_bleu").rows()
    )
