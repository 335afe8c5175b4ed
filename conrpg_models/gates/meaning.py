"""Pretrained models' opinions on whether two sentences mean the same."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from conrpg_models.batching import map_in_batches
from conrpg_models.english import is_content, stem
from conrpg_models.errors import ConRPGError
from conrpg_models.network.hub import load_pretrained
from conrpg_models.network.runtime import Runtime
from conrpg_models.words import WORD

Pair = tuple[str, str]
# Each word of these pairs has a vector in memory.
_PAIRS_AT_A_TIME = 4096


class _Encoder:
    def __init__(self, auto_class: Any, name: str, runtime: Runtime) -> None:
        self._runtime = runtime
        self._tokenizer = load_pretrained(AutoTokenizer, name, split_special_tokens=True)
        # Never int8: these models are too narrow to gain from it.
        dtype = runtime.dtype
        model = load_pretrained(auto_class, name, use_safetensors=True, dtype=dtype)
        self.model = model.to(runtime.device).eval().requires_grad_(False)

    def tokenize(self, texts: Sequence[str] | Sequence[Pair]) -> Any:
        longest = min(self._tokenizer.model_max_length, self.model.config.max_position_embeddings)
        return self._tokenizer(list(texts), truncation=True, max_length=longest)

    @torch.inference_mode()
    def map(self, read: Callable[[Any], Tensor], encoded: Any) -> list[Tensor]:
        """Each text's row of `read(output)`, padding included."""

        def run(rows: list[int]) -> Sequence[Tensor]:
            batch = {name: [column[row] for row in rows] for name, column in encoded.items()}
            inputs = self._tokenizer.pad(batch, padding_side="right", return_tensors="pt")
            return read(self.model(**inputs.to(self._runtime.device))).float().cpu().unbind()

        lengths = [len(row) for row in encoded["input_ids"]]
        budget = min(self._runtime.batch_tokens, 16_384)
        return map_in_batches(run, range(len(lengths)), lengths, budget)


class _Embedded:
    """A sentence's mean-pooled embedding and its words' own, all of length one."""

    def __init__(self, text: str, states: np.ndarray, offsets: list[tuple[int, int]]) -> None:
        states, found = states[: len(offsets)], list(WORD.finditer(text))
        begins, ends = np.transpose(offsets)
        spans = np.reshape([match.span() for match in found], (-1, 2))
        inside = (begins < spans[:, 1:]) & (ends > spans[:, :1])
        self.sentence = _unit(states.mean(0))
        # Every state holds much of the whole sentence, which would make all its words alike.
        self.vectors = _unit(inside.astype(np.float32) @ (states - states.mean(0)))
        self.words = [match[0].lower() for match in found]
        self.stems = list(map(stem, self.words))

    def absent_from(self, other: "_Embedded") -> list[int]:
        return [at for at, one in enumerate(self.stems) if one not in other.stems]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def _coverage(a: _Embedded, b: _Embedded) -> float:
    """The worst match that a content word of `a` alone finds among the words of `b` alone."""
    lost = [at for at in a.absent_from(b) if is_content(a.words[at])]
    cosines = a.vectors[lost] @ b.vectors[b.absent_from(a)].T
    return float(cosines.max(1, initial=0.0).min(initial=1.0))


class Similarity:
    def __init__(self, name: str, runtime: Runtime) -> None:
        self._encoder = _Encoder(AutoModel, name, runtime)

    def __call__(self, pairs: Sequence[Pair]) -> list[tuple[float, float]]:
        """The cosine between the sentences, and how well each covers the other's content."""
        return [
            (float(a.sentence @ b.sentence), min(_coverage(a, b), _coverage(b, a)))
            for a, b in self._embed(pairs)
        ]

    def replacements(self, pairs: Sequence[Pair]) -> Iterator[tuple[str, str, float]]:
        """A content word of only one sentence, its best match in the other, and their cosine."""
        for a, b in self._embed(pairs):
            lost, gained = a.absent_from(b), b.absent_from(a)
            cosines = a.vectors[lost] @ b.vectors[gained].T
            for row, column in enumerate(cosines.argmax(1) if gained else ()):
                old, new = a.words[lost[row]], b.words[gained[column]]
                if cosines[:, column].argmax() == row and is_content(old) and is_content(new):
                    yield old, new, float(cosines[row, column])

    def _embed(self, pairs: Sequence[Pair]) -> Iterator[tuple[_Embedded, _Embedded]]:
        for first in range(0, len(pairs), _PAIRS_AT_A_TIME):
            some = pairs[first : first + _PAIRS_AT_A_TIME]
            texts = list(dict.fromkeys(text for pair in some for text in pair))
            encoded = self._encoder.tokenize(texts)
            states = self._encoder.map(lambda output: output.last_hidden_state, encoded)
            embedded = {
                text: _Embedded(text, rows.numpy(), encoding.offsets)
                for text, rows, encoding in zip(texts, states, encoded.encodings, strict=True)
            }
            yield from ((embedded[a], embedded[b]) for a, b in some)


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
        logits = self._encoder.map(lambda output: output.logits, self._encoder.tokenize(pairs))
        return torch.stack(logits).softmax(-1)[:, self._label].tolist()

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
