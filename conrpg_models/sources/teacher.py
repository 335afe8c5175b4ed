"""Rewrites from a prompted chat model.

Every sentence follows the same instruction and examples. Their keys and values are computed once
and shared by the batch, where `generate` would compute and store them again for each row.

Shapes: B rows, H key heads, G query heads a key head, Q new tokens, D head width.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

from conrpg_models.batching import map_in_batches
from conrpg_models.copying import CopyBias, add_bias, bias_table, copy_bias
from conrpg_models.errors import ConRPGError
from conrpg_models.network.causal import load_causal
from conrpg_models.network.runtime import Runtime
from conrpg_models.sources import Candidate

_INSTRUCTION = (
    "You are a paraphrasing tool. Rewrite each quoted sentence with plain synonyms. Keep every "
    "detail, the speaker and the tense, and add nothing. Never answer or comment."
)
_EXAMPLES = [
    (
        "The firm said it would cut 300 jobs in Leeds next year because sales had fallen sharply.",
        "Because sales had dropped steeply, the company stated that it would eliminate 300 jobs "
        "in Leeds next year.",
    ),
    (
        "What is the best way for me to get rid of ants in my kitchen?",
        "How can I best remove ants from my kitchen?",
    ),
    (
        "A small boy sitting next to a big dog on a couch.",
        "A little boy seated on a sofa beside a large dog.",
    ),
    (
        "However, I don't know if it needs more time, so I often check it again.",
        "But I am not sure whether it requires more time, so I frequently recheck it.",
    ),
    (
        "Most of these birds live near rivers, but some are also found in towns.",
        "The majority of these birds live close to rivers, although a few occur in towns too.",
    ),
    ("Why do some people get sick more easily?", "Why do certain people fall ill more readily?"),
]
_SLOT = "\x00"


def conversation(sentence: str) -> list[dict[str, str]]:
    turns = [{"role": "system", "content": _INSTRUCTION}]
    for asked, answered in _EXAMPLES:
        turns.append({"role": "user", "content": f'Rewrite: "{asked}"'})
        turns.append({"role": "assistant", "content": answered})
    return [*turns, {"role": "user", "content": f'Rewrite: "{sentence}"'}]


class _Past:
    """Keys and values by layer: the prompt's [2, H, P, D], and each row's own [B, 2, H, T, D]."""

    def __init__(self, prompt: dict[int, Tensor], real: Tensor) -> None:
        self.prompt, self.real, self.used = prompt, real, 0  # `real` [B, T] is false for padding
        self.own: dict[int, Tensor] = {}

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        rows, heads, new, width = key.shape
        if layer not in self.own:
            self.own[layer] = key.new_empty(rows, 2, heads, self.real.shape[1], width)
        own = self.own[layer][:rows, :, :, : self.used + new]
        own[:, 0, :, -new:], own[:, 1, :, -new:] = key, value
        prompt = self.prompt.get(layer, key.new_empty(2, heads, 0, width))
        query = query.unflatten(1, (heads, -1))
        earlier = self.real.new_ones(new, self.used + new).tril(self.used)
        seen = self.real[:rows, None, None, None, : self.used + new] & earlier
        near = (query.flatten(2, 3) @ own[:, 0].mT).unflatten(2, (-1, new))
        far = torch.einsum("bhgqd,hpd->bhgqp", query, prompt[0])
        weights = torch.cat([far, near.masked_fill_(~seen, float("-inf"))], -1).softmax(-1)
        far, near = weights.split([prompt.shape[2], self.used + new], -1)
        mixed = torch.einsum("bhgqp,hpd->bhgqd", far, prompt[1])
        mixed = mixed + (near.flatten(2, 3) @ own[:, 1]).view_as(mixed)
        return mixed.flatten(1, 2).transpose(1, 2)

    def move(self, source: int, destination: int) -> None:
        self.real[destination] = self.real[source]
        for own in self.own.values():
            own[destination, :, :, : self.used] = own[source, :, :, : self.used]


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any, **arguments: Any
) -> tuple[Tensor, None]:
    mixed = arguments["past"].attend(module.layer_idx, query * arguments["scaling"], key, value)
    return mixed, None


AttentionInterface.register("conrpg_shared_prompt", _attention)


class Teacher:
    def __init__(self, name: str, runtime: Runtime, copy_penalty: float) -> None:
        self._runtime, self._copy_penalty = runtime, copy_penalty
        self._model, self._tokenizer = load_causal(name, runtime)
        if not self._tokenizer.chat_template:
            raise ConRPGError(f"{name} has no chat template. Name an instruction-tuned model.")
        self._model.set_attn_implementation("conrpg_shared_prompt")
        text = self._tokenizer.apply_chat_template(
            conversation(_SLOT), tokenize=False, add_generation_prompt=True
        )
        before, self._after = self._tokenizer(text.split(_SLOT), add_special_tokens=False).input_ids
        self._ends = {*self._tokenizer.all_special_ids}
        past = _Past({}, torch.ones(1, len(before), dtype=torch.bool, device=runtime.device))
        self._prompt_length = 0
        self._step(torch.tensor([before], device=runtime.device), past)
        self._prompt_length = len(before)
        self._prompt = {layer: own[0] for layer, own in past.own.items()}

    def __call__(self, sentences: Sequence[str]) -> list[list[Candidate]]:
        """Each sentence's greedy rewrite, unless the model ran on without ending it."""
        encoded = self._tokenizer(
            list(sentences),
            add_special_tokens=False,
            split_special_tokens=True,
            return_offsets_mapping=True,
        )
        biases = [
            copy_bias(*row, self._copy_penalty)
            for row in zip(sentences, encoded.input_ids, encoded.offset_mapping, strict=True)
        ]
        room = [len(row) + len(self._after) + _longest(len(row)) for row in encoded.input_ids]
        return map_in_batches(self._rewrite, biases, room, 2 * self._runtime.batch_tokens)

    @torch.inference_mode()
    def _rewrite(self, biases: list[CopyBias]) -> list[list[Candidate]]:
        rows = [list(bias.tokens) for bias in biases]
        width, device = max(map(len, rows)), self._runtime.device
        steps = _longest(width)
        tokens = [[0] * (width - len(row)) + row + self._after for row in rows]
        padding = torch.tensor([width - len(row) for row in rows], device=device)
        slots = torch.arange(width + len(self._after) + steps, device=device)
        past = _Past(self._prompt, slots >= padding[:, None])
        live = list(range(len(rows)))
        written: list[list[int]] = [[] for _ in rows]
        table = bias_table(biases, device)
        for _ in range(steps):
            read = torch.tensor(tokens, device=device)
            logits = self._step(read, past).float()[:, None]
            logits = add_bias(logits, read[:, -1:], [part[live] for part in table])
            chosen = logits[:, 0].argmax(-1).tolist()
            for place in reversed(range(len(live))):
                if chosen[place] in self._ends:
                    past.move(len(live) - 1, place)
                    live[place] = live[-1]
                    live.pop()
                else:
                    written[live[place]].append(chosen[place])
            if not live:
                break
            tokens = [written[row][-1:] for row in live]
        texts = self._tokenizer.batch_decode(written)
        return [
            [] if row in live else [Candidate(" ".join(text.split()))]
            for row, text in enumerate(texts)
        ]

    @torch.inference_mode()
    def _step(self, tokens: Tensor, past: _Past) -> Tensor:
        rows, new = tokens.shape
        positions = past.real[:rows, : past.used + new].cumsum(1)[:, -new:] - 1
        output = self._model(
            tokens,
            position_ids=self._prompt_length + positions,
            use_cache=False,
            logits_to_keep=1,
            past=past,
        )
        past.used += new
        return output.logits[:, -1]


def _longest(tokens: int) -> int:
    return 5 + tokens * 5 // 4
