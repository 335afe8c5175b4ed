"""Contexts to candidate sentences. Every contender takes exactly 24 steps."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial

import torch

from benchmarks.harness import timed
from benchmarks.speed.generate import Generate
from benchmarks.speed.workload import OURS, Case, Workload, fastest
from conrpg_models.context_lm import Context, ContextLM, Objective
from conrpg_models.options import SHORTLIST, Decoding, Window
from conrpg_models.sources.gap import CandidateGenerator

_TOKENS = 23  # the end token takes a step too
_QUICK = [(16, 4), (100, 16), (256, 8), (1000, 4)]
_MORE = [(16, 16), (1000, 16)]


def cases(workload: Workload) -> Iterator[Case]:
    for tokens, beams in _QUICK if workload.quick else sorted(_QUICK + _MORE):
        yield _case(workload, tokens, beams)


def _case(workload: Workload, tokens: int, beams: int) -> Case:
    lm, runtime = workload.lm(Window(tokens=(tokens - 2) // 2)), workload.runtime
    # About the same work in every case.
    work = 200_000 if workload.on_gpu else 2000 if workload.quick else 3000
    count = 4 * round(work / (tokens + 24 * beams))
    contexts, _ = workload.gaps(count, lm.window)
    options = Decoding(beams, min_tokens=_TOKENS, max_tokens=_TOKENS, cut_at_limit=True)
    # The gpu profile has no shortlist.
    shortlist = 0 if workload.on_gpu else SHORTLIST
    ours = partial(CandidateGenerator(lm, runtime, options, shortlist), contexts)
    ours()
    case = Case(f"{tokens} tokens in, {beams} beams", "contexts", {OURS: timed(ours, count)})
    if workload.against_float32:
        exact = CandidateGenerator(lm, replace(runtime, precision="float32"), options, shortlist)
        case.peer = f"{OURS} in float32"
        case.contenders[case.peer] = timed(partial(exact, contexts), count)
        return case
    if workload.has_ctranslate2:
        _add_ctranslate2(case, workload, lm, contexts, options)
    if workload.on_gpu or not workload.quick:
        _add_generate(case, workload, lm, contexts, options)
    return case


def _sources(lm: ContextLM, contexts: list[Context]) -> list[list[int]]:
    return [list(lm.gap_source(sides).tokens) for sides in lm.sides(contexts)]


def _pieces(lm: ContextLM, tokens: list[int]) -> list[str]:
    return list(lm.checkpoint.vocabulary.tokenizer.convert_ids_to_tokens(tokens))


def _add_ctranslate2(
    case: Case, workload: Workload, lm: ContextLM, contexts: list[Context], options: Decoding
) -> None:
    from benchmarks.speed import ctranslate, translator

    vocabulary = lm.checkpoint.vocabulary

    def translate(process: Executor, size: int, use_vmap: bool = False) -> list[str]:
        # It is spared the objective's start token, which would cost it a step.
        found = process.submit(
            translator.translate,
            [_pieces(lm, source) for source in _sources(lm, contexts)],
            max_batch_size=size,
            beam_size=options.beams,
            num_hypotheses=options.beams,
            min_decoding_length=_TOKENS + 1,
            max_decoding_length=_TOKENS + 1,
            return_scores=True,
            use_vmap=use_vmap,
        ).result()
        return vocabulary.decode(list(map(vocabulary.tokenizer.convert_tokens_to_ids, found)))

    count = len(contexts)
    sizes = [count // share for share in ((2,) if workload.quick else (4, 2))]
    variants = {} if workload.quick else {"CTranslate2 int8, our shortlist": {"use_vmap": True}}
    ctranslate.enter_at_its_best(case, workload, translate, count, sizes, variants)


def _add_generate(
    case: Case, workload: Workload, lm: ContextLM, contexts: list[Context], options: Decoding
) -> None:
    runtime, start = workload.runtime, lm.start(Objective.LEFT_TO_RIGHT)
    generate = Generate(lm.checkpoint, runtime.device, runtime.dtype)

    def one_batch(size: int) -> float:
        def work() -> None:
            generate(_sources(lm, contexts[:size]), start, options, size)

        try:
            return timed(work, size)()
        except torch.OutOfMemoryError:
            return 0.0

    sizes = [len(contexts) // share for share in ((16, 8, 4) if workload.on_gpu else (4,))]
    choices = {f"transformers, batch {size}": partial(one_batch, size) for size in sizes}
    if workload.on_gpu:
        fastest(choices)  # a GPU prepares its kernels at a shape's first use
        case.peer, contender = fastest(choices)
        choices = {case.peer: contender}
    case.contenders |= choices
