"""CTranslate2 in int8, on the same weights less the sentence positions."""

import json
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import ctranslate2
import torch
from ctranslate2.converters import TransformersConverter

from benchmarks.harness import Contender, timed
from benchmarks.speed.workload import fastest
from conrpg_models.context_lm import ContextLM


class _Converter(TransformersConverter):
    def load_model(self, *arguments: Any, **options: Any) -> Any:
        model = super().load_model(*arguments, **options)
        # The converter reads this, but BART's configuration no longer defines it.
        model.config.normalize_before = False
        return model


def convert(lm: ContextLM, folder: Path) -> Path:
    lm.checkpoint.save(folder / "original")
    _Converter(str(folder / "original")).convert(str(folder / "converted"), quantization="int8")
    return folder / "converted"


def write_shortlist(model: Path, pieces: Sequence[str]) -> None:
    """Each source also gets its own tokens: a line maps a source token to itself."""
    known = json.loads((model / "shared_vocabulary.json").read_text(encoding="utf-8"))
    lines = [f"\t{' '.join(pieces)}", *(f"{piece}\t{piece}" for piece in known)]
    (model / "vmap.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
    _translator.cache_clear()


@cache
def _translator(model: Path, workers: int) -> Any:
    threads = torch.get_num_threads() // workers
    return ctranslate2.Translator(
        str(model), compute_type="int8", inter_threads=workers, intra_threads=threads
    )


def at_its_best(
    model: Path, work: Callable[[Any, int], object], items: int, sizes: Sequence[int]
) -> tuple[str, Any, int]:
    """Finds the best batch size, and whether its threads should share a batch or take one each."""
    choices = {
        f"batch {size}, {workers} at a time": (_translator(model, workers), size)
        for workers in sorted({1, torch.get_num_threads()})
        for size in sizes
    }
    options: dict[str, Contender] = {
        label: timed(partial(work, *choice), items) for label, choice in choices.items()
    }
    label, _ = fastest(options)
    return label, *choices[label]
