"""transformers' own beam search."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from transformers import GenerationConfig

from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.options import Decoding


class Generate:
    def __init__(self, checkpoint: Checkpoint, device: torch.device, dtype: torch.dtype) -> None:
        self._model = copy.deepcopy(checkpoint.model).to(device, dtype)
        self._vocabulary = checkpoint.vocabulary
        # Without the backbone's own settings, such as blocked trigrams, which would slow it.
        self._model.generation_config = GenerationConfig(
            eos_token_id=self._vocabulary.end,
            pad_token_id=self._vocabulary.tokenizer.pad_token_id,
            decoder_start_token_id=self._vocabulary.end,
        )

    def __call__(
        self, sources: Sequence[Sequence[int]], start: Sequence[int], options: Decoding, batch: int
    ) -> list[str]:
        device, texts = self._model.device, []
        for first in range(0, len(sources), batch):
            rows = [torch.tensor(source) for source in sources[first : first + batch]]
            filler: Any = self._vocabulary.tokenizer.pad_token_id
            tokens = torch.nn.utils.rnn.pad_sequence(rows, True, filler).to(device)
            written = self._model.generate(
                tokens,
                attention_mask=tokens != filler,
                decoder_input_ids=torch.tensor([start] * len(rows), device=device),
                num_beams=options.beams,
                num_return_sequences=options.beams,
                min_new_tokens=options.min_tokens,
                max_new_tokens=options.max_tokens + 1,
                early_stopping=True,
            )
            texts += self._vocabulary.decode(written.tolist())
        return texts
