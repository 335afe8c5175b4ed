"""The defaults, int8 and a shortlist, against float32 over the whole vocabulary."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import inputs
from conrpg_assets.cli.corpora import choose_corpus
from conrpg_assets.model_process import prepare_for_models
from conrpg_assets.settings.schema import Settings
from conrpg_assets.stages.contexts import contexts_in
from conrpg_assets.stages.screening import screen_gap
from conrpg_models import Paraphraser
from conrpg_models.context_lm import ContextLM
from conrpg_models.gates.chain import GateChain
from conrpg_models.gates.meaning import Pair
from conrpg_models.metrics.intervals import estimate
from conrpg_models.metrics.judge import Judge
from conrpg_models.network.runtime import Runtime, choose_runtime
from conrpg_models.sources.gap import CandidateGenerator
from conrpg_models.stored_model import StoredModel

# The pairs that each context or input gives, on the exact path or not.
_Path = Callable[[bool], list[list[Pair]]]


def _runtime(exact: bool) -> Runtime:
    return replace(choose_runtime(), precision="float32") if exact else choose_runtime()


def _mining(lm: ContextLM, contexts: pl.DataFrame, settings: Settings) -> _Path:
    def mine(exact: bool) -> list[list[Pair]]:
        options, runtime = settings.candidates, _runtime(exact)
        generate = CandidateGenerator(
            lm, runtime, options.decoding, options.shortlist * (not exact)
        )
        pairs, homes, proposals = [], [], generate(contexts_in(contexts))
        for home, original in enumerate(contexts["sentence"]):
            rows = screen_gap("", original, proposals[home], options)
            kept = [str(text) for *_, text, _, _, reason in rows if reason is None]
            pairs += combinations(kept, 2)
            homes += [home] * (len(pairs) - len(homes))
        passed: list[list[Pair]] = [[] for _ in proposals]
        verdicts = GateChain(settings.gates, runtime)(pairs, homes)
        for pair, home, verdict in zip(pairs, homes, verdicts, strict=True):
            passed[home] += [pair] * (verdict.reason is None)
        return passed

    return mine


def _paraphrasing(folder: Path, sources: Sequence[str]) -> _Path:
    def paraphrase(exact: bool) -> list[list[Pair]]:
        model = StoredModel.load(folder)
        model = replace(model, shortlist=None) if exact else model
        results = Paraphraser(model, _runtime(exact)).paraphrase(sources)
        return [[(r.source, one.text) for one in r.paraphrases[:1]] for r in results]

    return paraphrase


def _compare(name: str, path: _Path, judge: Judge) -> None:
    both = path(False), path(True)
    pairs = list({pair: None for found in both for own in found for pair in own})
    good = {pair for pair, faults in zip(pairs, judge.faults(pairs), strict=True) if not faults}
    default, exact = (np.array([len(good & {*own}) for own in found]) for found in both)
    change = estimate(100 * (default - exact) / exact.mean())
    print(
        f"{name}, of {len(exact)}: {default.mean():.3f} by default, {exact.mean():.3f} exactly; "
        f"{change.value:+.1f}% (95% interval {change.low:+.1f} to {change.high:+.1f})",
        flush=True,
    )


def main() -> None:
    parser = inputs.parser(__doc__)
    parser.add_argument("--contexts", type=int, default=400)
    arguments = parser.parse_args()
    folder, sets = inputs.model_and_inputs(arguments)
    corpus = choose_corpus(arguments.name, "candidates")
    settings, outputs = corpus.last_request().settings(), corpus.current()
    prepare_for_models()
    judge = Judge(str(settings.evaluation.judge), choose_runtime())
    if arguments.contexts:
        contexts = pl.read_parquet(outputs["candidates"].parts("decoded_contexts"), glob=False)
        lm = ContextLM.load(outputs["context_lm"].model)
        mining = _mining(lm, contexts.head(arguments.contexts), settings)
        _compare("good pairs a context", mining, judge)
    if sources := [source for one in sets.values() for source in one]:
        _compare("good rate", _paraphrasing(folder, sources), judge)


if __name__ == "__main__":
    main()
