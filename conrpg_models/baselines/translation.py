"""One direction of back-translation, by any sequence-to-sequence model."""

from collections.abc import Sequence

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from conrpg_models.batching import map_in_batches
from conrpg_models.network.hub import load_pretrained
from conrpg_models.network.runtime import Runtime


class Translator:
    def __init__(self, name: str, prompt: str, runtime: Runtime) -> None:
        self._prompt, self._runtime = prompt, runtime
        self._tokenizer = load_pretrained(AutoTokenizer, name, split_special_tokens=True)
        self._model = load_pretrained(
            AutoModelForSeq2SeqLM, name, use_safetensors=True, dtype=runtime.dtype
        ).to(runtime.device)

    def __call__(self, sentences: Sequence[str]) -> list[str]:
        texts = [f"{self._prompt} {sentence}".strip() for sentence in sentences]
        lengths = list(map(len, self._tokenizer(texts).input_ids))
        return map_in_batches(self._translate, texts, lengths, self._runtime.batch_tokens)

    @torch.inference_mode()
    def _translate(self, texts: list[str]) -> list[str]:
        inputs = self._tokenizer(texts, padding=True, return_tensors="pt").to(self._runtime.device)
        # T5's positions are relative, so it states no limit.
        limit = getattr(self._model.config, "max_position_embeddings", 1024) - 1
        longest = min(2 * inputs.input_ids.shape[1], limit)
        written = self._model.generate(**inputs, max_new_tokens=longest, num_beams=1)
        return [
            text.strip() for text in self._tokenizer.batch_decode(written, skip_special_tokens=True)
        ]
