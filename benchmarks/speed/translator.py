"""What runs in CTranslate2's own process.

Beside torch it would share one OpenMP runtime, whose threads then sleep between operations.
"""

from typing import Any

import ctranslate2

_translator: Any = None


def load(model: str, workers: int, threads: int) -> None:
    global _translator
    _translator = ctranslate2.Translator(
        model, compute_type="int8", inter_threads=workers, intra_threads=threads // workers
    )


def translate(sources: list[list[str]], **options: Any) -> list[list[str]]:
    results = _translator.translate_batch(sources, max_input_length=0, **options)
    return [pieces for result in results for pieces in result.hypotheses]


def score(sources: list[list[str]], targets: list[list[str]], **options: Any) -> list[list[float]]:
    results = _translator.score_batch(sources, targets, max_input_length=0, **options)
    return [result.log_probs for result in results]
