"""A language model's opinion on whether a rewrite is as well formed as its source."""

from collections.abc import Sequence

import torch
from torch.nn.functional import cross_entropy

from conrpg_models.batching import map_in_batches
from conrpg_models.gates.meaning import Pair
from conrpg_models.network.causal import load_causal
from conrpg_models.network.runtime import Runtime
from conrpg_models.words import words


class Grammar:
    def __init__(self, name: str, runtime: Runtime) -> None:
        self._runtime = runtime
        self._model, self._tokenizer = load_causal(name, runtime)

    def __call__(self, pairs: Sequence[Pair], known: dict[str, float] | None = None) -> list[float]:
        """The second sentence's log-probability less the first's, per word that it changes.

        A sound synonym costs little; a broken phrase costs much. `known` keeps each sentence's
        log-probability for the caller's next call.
        """
        known = {} if known is None else known
        if new := [
            text for text in dict.fromkeys(s for p in pairs for s in p) if text not in known
        ]:
            known.update(zip(new, self.log_probabilities(new), strict=True))
        return [(known[b] - known[a]) / _changes(a, b) ** 0.5 for a, b in pairs]

    def log_probabilities(self, texts: Sequence[str]) -> list[float]:
        encoded = self._tokenizer(list(texts), add_special_tokens=False, split_special_tokens=True)
        longest = self._model.config.max_position_embeddings - 1
        rows = [row[:longest] for row in encoded.input_ids]
        # A row of logits is as long as the vocabulary, so batches are small.
        budget = min(self._runtime.batch_tokens // 8, 8192)
        return map_in_batches(self._score, rows, [len(row) for row in rows], budget)

    @torch.inference_mode()
    def _score(self, rows: list[list[int]]) -> list[float]:
        width, opening = max(map(len, rows)), self._tokenizer.eos_token_id
        # Padding comes last, where no real token sees it.
        padded = [[opening, *row, *[-1] * (width - len(row))] for row in rows]
        tokens = torch.tensor(padded, device=self._runtime.device)
        logits = self._model(tokens[:, :-1].clamp_min(0), use_cache=False).logits.flatten(0, 1)
        losses = cross_entropy(
            logits.float(), tokens[:, 1:].flatten(), ignore_index=-1, reduction="none"
        )
        return (-losses.view(len(rows), -1).sum(1)).tolist()


def _changes(a: str, b: str) -> int:
    return max(1, len(set(words(b)) - set(words(a))))
