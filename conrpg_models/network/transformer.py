"""One forward pass over a Hugging Face BART's weights, for training, scoring and decoding.

It differs from the library's in three ways. Padding is left out of every matrix product.
Cross-attention keys and values exist once per source, however many outputs read them. And
self-attention takes any mask, so one row can hold a tree of outputs.

Shapes: B rows, S source tokens, Q decoder tokens a row, N real tokens, H heads, D width.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import dropout, linear, scaled_dot_product_attention

from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.network.linear import Projection, fixed_projection, projection
from conrpg_models.network.runtime import Runtime

# BART's table of learned positions starts at row 2.
_POSITION_OFFSET = 2


@dataclass(frozen=True)
class Source:
    tokens: Sequence[int]
    sentence_positions: Sequence[int] = ()


class Layout:
    """Moves between packed tokens [N, ...] and padded rows [B, T, ...]."""

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        self.rows, self.width = len(lengths), max(lengths)
        self.real = np.arange(self.width) < np.asarray(lengths)[:, None]
        full = min(lengths) == self.width
        self.slots = None if full else torch.from_numpy(np.flatnonzero(self.real)).to(device)

    def pad(self, packed: Tensor) -> Tensor:
        if self.slots is not None:
            blank = packed.new_zeros(self.rows * self.width, *packed.shape[1:])
            packed = blank.index_copy_(0, self.slots, packed)
        return packed.view(self.rows, self.width, *packed.shape[1:])

    def pack(self, padded: Tensor) -> Tensor:
        flat = padded.flatten(0, 1)
        return flat if self.slots is None else flat.index_select(0, self.slots)


@dataclass
class Memory:
    """What the decoder reads of the sources."""

    keys_values: list[Tensor]  # per layer: [B, 2, H, S, D/H]
    mask: Tensor  # [B, 1, 1, S]


class _Layer:
    def __init__(self, layer: Any, runtime: Runtime) -> None:
        own = layer.self_attn
        self.modules = layer
        self.heads = own.num_heads
        self.query_key_value = projection([own.q_proj, own.k_proj, own.v_proj], runtime)
        self.own_out = projection([own.out_proj], runtime)
        self.expand = projection([layer.fc1], runtime)
        self.contract = projection([layer.fc2], runtime)
        if cross := getattr(layer, "encoder_attn", None):
            self.cross_query = projection([cross.q_proj], runtime)
            self.cross_key_value = projection([cross.k_proj, cross.v_proj], runtime)
            self.cross_out = projection([cross.out_proj], runtime)

    def split(self, packed: Tensor, layout: Layout, parts: int) -> Tensor:
        """[N, parts * D] to [B, parts, H, T, D/H]."""
        return layout.pad(packed).unflatten(2, (parts, self.heads, -1)).permute(0, 2, 3, 1, 4)


def _attend(query: Tensor, keys_values: Tensor, mask: Tensor, layout: Layout) -> Tensor:
    if keys_values.requires_grad and query.device.type == "cpu":
        # The CPU's backward kernel is several times slower in bfloat16.
        query, keys_values = query.float(), keys_values.float()
    keys, values = keys_values.unbind(1)
    mixed = scaled_dot_product_attention(query, keys, values, attn_mask=mask)
    return layout.pack(mixed.transpose(1, 2)).flatten(1)


class Transformer:
    """Layers whose parameters need no gradient are converted to the runtime's fastest form."""

    def __init__(self, checkpoint: Checkpoint, runtime: Runtime) -> None:
        checkpoint.to(runtime.device)
        self.checkpoint, self.runtime, self.device = checkpoint, runtime, runtime.device
        self.vocabulary = checkpoint.vocabulary
        self.dropout = 0.0
        model = checkpoint.model
        self._encoder, self._decoder = model.model.encoder, model.model.decoder
        self._normalize_first = model.config.model_type == "mbart"
        self._encoder_layers = [_Layer(layer, runtime) for layer in self._encoder.layers]
        self._decoder_layers = [_Layer(layer, runtime) for layer in self._decoder.layers]
        self.output_weight: Tensor = model.lm_head.weight
        self.output_bias: Tensor = model.final_logits_bias[0]
        self.logits = self._output_projection()

    def _output_projection(self) -> Projection:
        weight, bias, dtype = self.output_weight, self.output_bias, self.runtime.dtype
        if not self.checkpoint.trained_parameters():
            return fixed_projection(weight, bias, self.runtime)
        if not weight.requires_grad:
            weight = weight.to(dtype)
        return lambda hidden: linear(hidden.to(dtype), weight.to(dtype), bias.to(dtype))

    def packed(self, rows: Sequence[Sequence[int] | np.ndarray]) -> Tensor:
        return torch.from_numpy(np.concatenate(rows).astype(np.int64)).to(self.device)

    def encode(self, sources: Sequence[Source]) -> Memory:
        layout = Layout([len(source.tokens) for source in sources], self.device)
        mask = torch.from_numpy(layout.real).to(self.device)[:, None, None]
        tokens = self.packed([source.tokens for source in sources])
        positions = torch.from_numpy(layout.real.nonzero()[1]).to(self.device)
        entry = self.checkpoint.sentence_position_layer

        def with_sentence_positions(hidden: Tensor, depth: int) -> Tensor:
            table = self.checkpoint.sentence_positions
            if table is None or depth != entry:
                return hidden
            return hidden + table(self.packed([s.sentence_positions for s in sources]))

        hidden = with_sentence_positions(self._embed(self._encoder, tokens, positions), 0)
        hidden = self._drop(self._encoder.layernorm_embedding(hidden))
        for depth, layer in enumerate(self._encoder_layers, start=1):
            hidden = self._feed_forward(layer, self._self_attend(layer, hidden, layout, mask))
            hidden = with_sentence_positions(hidden, depth)
        if self._normalize_first:
            hidden = self._encoder.layer_norm(hidden)
        keys_values = [
            layer.split(layer.cross_key_value(hidden), layout, 2).contiguous()
            for layer in self._decoder_layers
        ]
        return Memory(keys_values, mask)

    def decode(
        self,
        tokens: Tensor,
        positions: Tensor,
        layout: Layout,
        mask: Tensor,
        memory: Memory,
        cache: Sequence[Tensor] | None = None,
    ) -> Tensor:
        """Hidden states [N, D] of packed decoder tokens.

        `mask` [B, 1, Q, slots] says which slots each token sees. With a `cache`, the tokens
        are written to the last Q of those slots; without one, the slots are the tokens.
        """
        hidden = self._embed(self._decoder, tokens, positions)
        hidden = self._drop(self._decoder.layernorm_embedding(hidden))
        for index, layer in enumerate(self._decoder_layers):
            hidden = self._self_attend(layer, hidden, layout, mask, cache[index] if cache else None)
            norm = layer.modules.encoder_attn_layer_norm
            query = layer.split(layer.cross_query(self._enter(hidden, norm)), layout, 1)[:, 0]
            mixed = _attend(query, memory.keys_values[index], memory.mask, layout)
            hidden = self._feed_forward(layer, self._leave(hidden, layer.cross_out(mixed), norm))
        return self._decoder.layer_norm(hidden) if self._normalize_first else hidden

    def empty_cache(self, memory: Memory, slots: int) -> list[Tensor]:
        return [kv.new_empty(*kv.shape[:3], slots, kv.shape[4]) for kv in memory.keys_values]

    def _self_attend(
        self,
        layer: _Layer,
        hidden: Tensor,
        layout: Layout,
        mask: Tensor,
        cache: Tensor | None = None,
    ) -> Tensor:
        norm = layer.modules.self_attn_layer_norm
        projected = layer.split(layer.query_key_value(self._enter(hidden, norm)), layout, 3)
        query, keys_values = projected.split([1, 2], dim=1)
        if cache is not None:
            used = cache[:, :, :, : mask.shape[-1]]
            used[:, :, :, -layout.width :] = keys_values
            keys_values = used
        mixed = _attend(query.squeeze(1), keys_values, mask, layout)
        return self._leave(hidden, layer.own_out(mixed), norm)

    def _feed_forward(self, layer: _Layer, hidden: Tensor) -> Tensor:
        norm = layer.modules.final_layer_norm
        wide = layer.modules.activation_fn(layer.expand(self._enter(hidden, norm)))
        return self._leave(hidden, layer.contract(wide), norm)

    def _enter(self, hidden: Tensor, norm: Projection) -> Tensor:
        return norm(hidden) if self._normalize_first else hidden

    def _leave(self, hidden: Tensor, update: Tensor, norm: Projection) -> Tensor:
        hidden = hidden + self._drop(update)
        return hidden if self._normalize_first else norm(hidden)

    def _drop(self, hidden: Tensor) -> Tensor:
        return dropout(hidden, self.dropout) if self.dropout else hidden

    @staticmethod
    def _embed(stack: Any, tokens: Tensor, positions: Tensor) -> Tensor:
        table = stack.embed_positions.weight
        return stack.embed_tokens(tokens) + table.index_select(0, positions + _POSITION_OFFSET)
