"""Pretrained models' opinions on whether two sentences mean the same."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from conrpg_models.batching import map_in_batches
from conrpg_models.errors import ConRPGError
from conrpg_models.network.hub import load_pretrained
from conrpg_models.network.runtime import Runtime

Pair = tuple[str, str]


class _Encoder:
    def __init__(self, auto_class: Any, name: str, runtime: Runtime) -> None:
        self._runtime = runtime
        self._tokenizer = load_pretrained(AutoTokenizer, name, split_special_tokens=True)
        # Never int8: these models are too narrow to gain from it.
        model = load_pretrained(auto_class, name, use_safetensors=True, dtype=runtime.dtype)
        self.model = model.to(runtime.device).eval().requires_grad_(False)

    @torch.inference_mode()
    def map(
        self, read: Callable[[Any, Tensor], Tensor], texts: Sequence[str] | Sequence[Pair]
    ) -> Tensor:
        """`read(output, attention mask)` for each text, or pair of texts."""
        longest = min(self._tokenizer.model_max_length, self.model.config.max_position_embeddings)
        encoded = self._tokenizer(list(texts), truncation=True, max_length=longest)

        def run(rows: list[int]) -> Sequence[Tensor]:
            batch = {name: [column[row] for row in rows] for name, column in encoded.items()}
            inputs = self._tokenizer.pad(batch, return_tensors="pt").to(self._runtime.device)
            return read(self.model(**inputs), inputs["attention_mask"]).cpu().unbind()

        lengths = [len(row) for row in encoded["input_ids"]]
        budget = min(self._runtime.batch_tokens, 16_384)
        return torch.stack(map_in_batches(run, range(len(texts)), lengths, budget))


class Similarity:
    """The cosine between mean-pooled sentence embeddings."""

    def __init__(self, name: str, runtime: Runtime) -> None:
        self._encoder = _Encoder(AutoModel, name, runtime)

    def __call__(self, pairs: Sequence[Pair]) -> list[float]:
        if not pairs:
            return []
        rows = {text: row for row, text in enumerate(dict.fromkeys(s for p in pairs for s in p))}
        vectors = self._encoder.map(
            lambda output, mask: (output.last_hidden_state.float() * mask[:, :, None]).sum(1),
            list(rows),
        )
        first, second = ([rows[pair[side]] for pair in pairs] for side in (0, 1))
        return torch.cosine_similarity(vectors[first], vectors[second]).tolist()


class Entailment:
    """The probability that a pair's first sentence entails its second."""

    def __init__(self, name: str, runtime: Runtime) -> None:
        self._encoder = _Encoder(AutoModelForSequenceClassification, name, runtime)
        labels = {label.lower(): at for at, label in self._encoder.model.config.id2label.items()}
        if "entailment" not in labels:
            raise ConRPGError(f"{name} has no label called entailment; name an NLI model.")
        self._label = labels["entailment"]

    def __call__(self, pairs: Sequence[Pair]) -> list[float]:
        if not pairs:
            return []
        return self._encoder.map(
            lambda output, _: output.logits.float().softmax(-1)[:, self._label], pairs
        ).tolist()

    def both_ways(self, pairs: Sequence[Pair], floor: float = 0.0) -> list[float]:
        """The lower of the two directions; a first one under `floor` settles it."""
        # The shorter sentence is less likely to entail the longer, so that way fails sooner.
        ordered = [(a, b) if len(a) <= len(b) else (b, a) for a, b in pairs]
        scores = self(ordered)
        open_rows = [row for row, score in enumerate(scores) if score >= floor]
        reverse = self([(ordered[row][1], ordered[row][0]) for row in open_rows])
        for row, score in zip(open_rows, reverse, strict=True):
            scores[row] = min(scores[row], score)
        return scores
