"""The four context features of each context's candidates."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from itertools import pairwise

from benchmarks.harness import timed
from benchmarks.speed.workload import OURS, Case, Workload
from conrpg_models.context_lm import Objective
from conrpg_models.options import Window
from conrpg_models.scoring.context import ContextScorer

# A window, sentences a context, and contexts. The first is the laptop profile's.
_QUICK = [(Window(), 3, 16), (Window(128, 16), 8, 4)]
_MORE = [(Window(400, 128), 4, 2)]


def cases(workload: Workload) -> Iterator[Case]:
    for window, each, count in _QUICK if workload.quick else _QUICK + _MORE:
        yield _case(workload, window, each, count * (100 if workload.on_gpu else 1))


def _case(workload: Workload, window: Window, each: int, count: int) -> Case:
    lm, runtime = workload.lm(window), workload.runtime
    # Unrelated sentences share few prefixes, so the trie gains less than on real candidates.
    contexts, sentences = workload.gaps(count * each, window)
    groups = [sentences[first::count] for first in range(count)]
    pairs = [pair for group in groups for pair in pairwise(group)]
    homes = [context for context in contexts[:count] for _ in range(each - 1)]
    ours = partial(ContextScorer(lm, runtime), homes, pairs)
    ours()
    name = f"{window.tokens} and {window.backward_tokens} tokens a side, {each} sentences a context"
    case = Case(name, "sentences", {OURS: timed(ours, len(sentences))})
    if workload.against_float32:
        exact = ContextScorer(lm, replace(runtime, precision="float32"))
        case.peer = f"{OURS} in float32"
        case.contenders[case.peer] = timed(partial(exact, homes, pairs), len(sentences))
    if not workload.has_ctranslate2:
        return case

    from benchmarks.speed import ctranslate, translator

    pieces = lm.checkpoint.vocabulary.tokenizer.convert_ids_to_tokens

    def score(process: Executor, size: int) -> list[float]:
        examples = [
            example
            for objective in Objective
            for example in lm.examples(
                contexts[:count] * each, sentences, [objective] * len(sentences)
            )
        ]
        # It adds the first start token and the end token itself.
        results = process.submit(
            translator.score,
            [pieces(list(example.source.tokens)) for example in examples],
            [pieces([example.start[1], *example.target[:-1]]) for example in examples],
            max_batch_size=size,
            batch_type="tokens",
        ).result()
        return [sum(log_p[1:]) / len(log_p[1:]) for log_p in results]

    sizes = [1024] if workload.quick else [512, 2048]
    ctranslate.enter_at_its_best(case, workload, score, len(sentences), sizes)
    return case
