"""The keys and values that a beam search keeps from step to step.

A source's beams sit on the query axis, so its keys and values are stored once. The beams' own are
not reordered at each step: every new token takes a slot, and a mask shows each beam its
ancestors. When the slots run out, those that no beam sees are dropped.

Shapes: B sources, K beams, H heads of width W.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from conrpg_models.network.attention import as_mask, attend, by_head, padding_mask
from conrpg_models.network.layout import Layout
from conrpg_models.network.transformer import Source, Transformer

_STEPS_OF_ROOM = 4
_ALIGNMENT = 8
# Up to this many sources, calls cost a CPU more than arithmetic, and float32 needs fewer calls.
_FEW = 2


class Cache:
    """Its first step reads `start` tokens for each source; every later one, a token a beam."""

    def __init__(self, network: Transformer, sources: Sequence[Source], start: int) -> None:
        self._network, self._dtype = network, network.runtime.dtype
        if network.runtime.precision == "int8" and len(sources) <= _FEW:
            self._dtype = torch.float32
        layout = Layout([len(source.tokens) for source in sources], network.device)
        self._sources, self._sources_mask = self._blank(layout), padding_mask(layout, self._dtype)
        at_a_time = max(1, network.runtime.batch_tokens // 2 // layout.width)
        for first in range(0, len(sources), at_a_time):
            encoded, part = network.encode(sources[first : first + at_a_time])
            for depth, stored in enumerate(self._sources):
                keys_values = by_head(network.source_keys_values(depth, encoded), part)
                stored[:, first : first + at_a_time, :, : part.width] = keys_values
        self._own, self._used = self._blank(Layout([start] * len(sources), network.device)), start
        earlier = torch.ones(start, start, dtype=torch.bool, device=network.device).tril()
        self._visible = earlier.expand(len(sources), -1, -1)

    def _blank(self, layout: Layout) -> list[Tensor]:
        heads, width = self._network.head_shape
        shape = self._network.depth, 2, layout.rows, heads, layout.width, width
        return list(torch.zeros(shape, dtype=self._dtype, device=layout.device))

    def step(self, tokens: Tensor, positions: Tensor) -> Tensor:
        """Hidden states [B, K, D] of the tokens [B, K]."""
        layout = Layout([tokens.shape[1]] * len(tokens), tokens.device)
        mask = as_mask(self._visible, self._dtype)

        def own(depth: int, query: Tensor, keys_values: Tensor) -> Tensor:
            stored = self._own[depth]
            stored[:, :, :, self._used - layout.width : self._used] = by_head(keys_values, layout)
            return attend(query, layout, stored, mask)

        def cross(depth: int, query: Tensor) -> Tensor:
            return attend(query, layout, self._sources[depth], self._sources_mask)

        return layout.pad(self._network.decode(tokens.flatten(), positions.flatten(), own, cross))

    def branch(self, parents: Tensor) -> None:
        """Makes room for new beams, which continue the last step's `parents` [B, K]."""
        self._visible, beams = pick(self._visible, parents), parents.shape[1]
        if self._used + beams > self._visible.shape[2]:
            self._compact(_STEPS_OF_ROOM * beams)
        self._visible.diagonal(self._used, 1, 2).fill_(True)
        self._used += beams

    def _compact(self, room: int) -> None:
        is_seen = self._visible.any(1)
        self._used = int(is_seen.sum(1).max())
        room += -(self._used + room) % _ALIGNMENT
        kept = (~is_seen).byte().argsort(stable=True)[:, : self._used]
        visible = self._visible.gather(2, kept[:, None].expand(-1, self._visible.shape[1], -1))
        self._visible = pad(visible, (0, room))
        # One copy of whole vectors. The free slots get the first one's, which the mask hides.
        _, rows, heads, slots, width = self._own[0].shape
        firsts = slots * torch.arange(2 * rows * heads, device=kept.device).view(2, rows, heads, 1)
        vectors = firsts + pad(kept, (0, room))[:, None]
        for depth, stored in enumerate(self._own):
            chosen = stored.reshape(-1, width).index_select(0, vectors.flatten())
            self._own[depth] = chosen.view(*vectors.shape, width)

    def keep(self, order: Tensor) -> None:
        """Keeps these sources. Only those that change their place are copied."""
        moved = (order != torch.arange(len(order), device=order.device)).nonzero()[:, 0]
        for layers in (self._own, self._sources):
            for depth, stored in enumerate(layers):
                stored.index_copy_(1, moved, stored.index_select(1, order[moved]))
                layers[depth] = stored[:, : len(order)]
        self._visible = self._visible[order]
        if self._sources_mask is not None:
            self._sources_mask = self._sources_mask[order]


def pick(tensor: Tensor, index: Tensor) -> Tensor:
    """From [B, K, ...], the beams named by `index` [B, J]."""
    return tensor[torch.arange(len(index), device=index.device)[:, None], index]
