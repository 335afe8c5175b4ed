"""CTranslate2 in int8, on the same weights less the sentence positions."""

import json
import os
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from ctranslate2.converters import TransformersConverter

from benchmarks.harness import Contender, fresh_process, peak_memory, timed
from benchmarks.speed import translator
from benchmarks.speed.workload import Case, Workload, fastest
from conrpg_models.options import SHORTLIST, Window


class _Converter(TransformersConverter):
    def load_model(self, *arguments: Any, **options: Any) -> Any:
        model = super().load_model(*arguments, **options)
        # The converter reads this, but BART's configuration no longer defines it.
        model.config.normalize_before = False
        return model


def convert(workload: Workload) -> None:
    lm, model = workload.lm(Window()), workload.folder / "converted"
    lm.checkpoint.save(workload.folder / "original")
    _Converter(str(workload.folder / "original")).convert(str(model), quantization="int8")
    # Our shortlist. Each source also gets its own tokens: a line maps a token to itself.
    tokenizer = lm.checkpoint.vocabulary.tokenizer
    frequent = tokenizer.convert_ids_to_tokens(lm.frequent_tokens[:SHORTLIST])
    known = json.loads((model / "shared_vocabulary.json").read_text(encoding="utf-8"))
    lines = [f"\t{' '.join(frequent)}", *(f"{piece}\t{piece}" for piece in known)]
    (model / "vmap.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


@cache
def _process(folder: Path, workers: int) -> Executor:
    process, threads = fresh_process(), torch.get_num_threads()
    process.submit(translator.load, str(folder / "converted"), workers, threads).result()
    return process


def enter_at_its_best(
    case: Case,
    workload: Workload,
    work: Callable[..., object],
    items: int,
    sizes: Sequence[int],
    variants: dict[str, dict[str, Any]] | None = None,
) -> None:
    """As the peer, with its best batch size and its threads sharing a batch or taking one each.

    `work` takes CTranslate2's process, a batch size, and a variant's options.
    """
    choices = {
        f"CTranslate2 int8, batch {size}, {n} at a time": (_process(workload.folder, n), size)
        for n in sorted({1, torch.get_num_threads()})
        for size in sizes
    }
    options: dict[str, Contender] = {
        label: timed(partial(work, *choice), items) for label, choice in choices.items()
    }
    case.peer, _ = fastest(options)
    process, size = choices[case.peer]
    for label, more in {case.peer: {}, **(variants or {})}.items():
        contender = case.contenders[label] = timed(partial(work, process, size, **more), items)
        case.memory[label] = partial(peak_memory, contender, process.submit(os.getpid).result())
