"""One forward pass over a Hugging Face BART's weights, for training, scoring and decoding.

It differs from the library's in two ways. Tokens lie packed, without padding. And the caller
says what each decoder token attends to, so a row can hold a tree of outputs that share one
source's keys and values.

Shapes: N packed tokens, D width, H heads of width W.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from torch import Tensor

from conrpg_models.network.attention import Attention, within_rows
from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.network.fusion import add_and_normalize, dropout, normalize
from conrpg_models.network.layout import Layout, packed
from conrpg_models.network.linear import projection
from conrpg_models.network.output import OutputLayer
from conrpg_models.network.runtime import Runtime

# BART's table of learned positions starts at row 2.
_POSITION_OFFSET = 2
_Norm = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class Source:
    tokens: Sequence[int]
    sentence_positions: Sequence[int] = ()


def _parameters(norm: Any) -> _Norm:
    return norm.weight, norm.bias


class _Layer:
    def __init__(self, layer: Any, runtime: Runtime) -> None:
        own = layer.self_attn
        # Held here, because looking up a module's attribute takes as long as a small product.
        self.own_norm = _parameters(layer.self_attn_layer_norm)
        self.final_norm, self.activation = _parameters(layer.final_layer_norm), layer.activation_fn
        self.query_key_value = projection([own.q_proj, own.k_proj, own.v_proj], runtime)
        self.own_out = projection([own.out_proj], runtime)
        self.expand = projection([layer.fc1], runtime)
        self.contract = projection([layer.fc2], runtime)
        if cross := getattr(layer, "encoder_attn", None):
            self.cross_norm = _parameters(layer.encoder_attn_layer_norm)
            self.cross_query = projection([cross.q_proj], runtime)
            self.cross_key_value = projection([cross.k_proj, cross.v_proj], runtime)
            self.cross_out = projection([cross.out_proj], runtime)
        self.head_shape: tuple[int, int] = own.num_heads, own.head_dim

    def heads(self, projected: Tensor) -> Tensor:
        """[N, parts * D] to [N, parts, H, W]."""
        return projected.view(projected.shape[0], -1, *self.head_shape)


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
        self.depth, self.head_shape = len(self._decoder_layers), self._decoder_layers[0].head_shape
        self.output = OutputLayer(checkpoint, runtime)

    def encode(self, sources: Sequence[Source]) -> tuple[Tensor, Layout]:
        layout = Layout([len(source.tokens) for source in sources], self.device)
        head_width = self._encoder_layers[0].head_shape[1]
        attention = within_rows(layout, layout, self.runtime.dtype, head_width)
        tokens = packed((source.tokens for source in sources), self.device)
        entry = self.checkpoint.sentence_position_layer

        def with_sentence_positions(hidden: Tensor, depth: int) -> Tensor:
            table = self.checkpoint.sentence_positions
            if table is None or depth != entry:
                return hidden
            return hidden + table(packed((s.sentence_positions for s in sources), self.device))

        hidden = with_sentence_positions(self._embed(self._encoder, tokens, layout.positions), 0)
        hidden = dropout(self._encoder.layernorm_embedding(hidden), self.dropout)
        for depth, layer in enumerate(self._encoder_layers, start=1):
            hidden = self._feed_forward(layer, self._self_attend(layer, hidden, attention))
            hidden = with_sentence_positions(hidden, depth)
        return self._finish(self._encoder, hidden), layout

    def source_keys_values(self, depth: int, encoded: Tensor) -> Tensor:
        """What one decoder layer reads of the encoder's states: [N, 2, H, W]."""
        layer = self._decoder_layers[depth]
        return layer.heads(layer.cross_key_value(encoded))

    def decode(
        self,
        tokens: Tensor,
        positions: Tensor,
        own: Callable[[int, Tensor, Tensor], Tensor],
        cross: Callable[[int, Tensor], Tensor],
    ) -> Tensor:
        """Hidden states [N, D]. Given a layer's depth, `own` and `cross` are its attentions."""
        hidden = self._embed(self._decoder, tokens, positions)
        hidden = dropout(self._decoder.layernorm_embedding(hidden), self.dropout)
        for depth, layer in enumerate(self._decoder_layers):
            hidden = self._self_attend(layer, hidden, partial(own, depth))
            norm = layer.cross_norm
            query = layer.heads(layer.cross_query(self._enter(hidden, norm))).squeeze(1)
            hidden = self._leave(hidden, layer.cross_out(cross(depth, query)), norm)
            hidden = self._feed_forward(layer, hidden)
        return self._finish(self._decoder, hidden)

    def read(
        self,
        sources: Sequence[Source],
        tokens: Tensor,
        positions: Tensor,
        layout: Layout,
        own: Attention | None = None,
    ) -> Tensor:
        """Hidden states of given decoder tokens, a row for each source; by default causal."""
        encoded, keys = self.encode(sources)
        dtype, head_width = self.runtime.dtype, self.head_shape[1]
        among = own or within_rows(layout, layout, dtype, head_width, causal=True)
        across = within_rows(layout, keys, dtype, head_width)
        return self.decode(
            tokens,
            positions,
            lambda _, query, keys_values: among(query, keys_values),
            lambda depth, query: across(query, self.source_keys_values(depth, encoded)),
        )

    def _self_attend(self, layer: _Layer, hidden: Tensor, attention: Attention) -> Tensor:
        norm = layer.own_norm
        projected = layer.heads(layer.query_key_value(self._enter(hidden, norm)))
        query, keys_values = projected.split_with_sizes([1, 2], 1)
        return self._leave(hidden, layer.own_out(attention(query.squeeze(1), keys_values)), norm)

    def _feed_forward(self, layer: _Layer, hidden: Tensor) -> Tensor:
        norm = layer.final_norm
        wide = layer.activation(layer.expand(self._enter(hidden, norm)))
        return self._leave(hidden, layer.contract(wide), norm)

    def _finish(self, stack: Any, hidden: Tensor) -> Tensor:
        return (
            normalize(hidden, *_parameters(stack.layer_norm)) if self._normalize_first else hidden
        )

    def _enter(self, hidden: Tensor, norm: _Norm) -> Tensor:
        return normalize(hidden, *norm) if self._normalize_first else hidden

    def _leave(self, hidden: Tensor, update: Tensor, norm: _Norm) -> Tensor:
        if self._normalize_first:
            return hidden + dropout(update, self.dropout)
        return add_and_normalize(update, hidden, self.dropout, *norm)

    @staticmethod
    def _embed(stack: Any, tokens: Tensor, positions: Tensor) -> Tensor:
        table = stack.embed_positions.weight
        return stack.embed_tokens(tokens) + table.index_select(0, positions + _POSITION_OFFSET)
