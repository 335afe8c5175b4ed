"""The cross-entropy of a batch's targets, exact or from a sample of the vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain

import numpy as np
from torch import Tensor

from conrpg_models.network.fusion import summed_cross_entropy
from conrpg_models.network.layout import Layout, on_device, packed
from conrpg_models.network.transformer import Source, Transformer

# A vocabulary lists its commonest tokens first. This many are in every sample; the token at n
# times this place is in one sample out of n.
_ALWAYS_SAMPLED = 1024


@dataclass(frozen=True)
class Example:
    source: Source
    start: Sequence[int]  # read by the decoder, not predicted
    target: Sequence[int]  # with the end token

    def __len__(self) -> int:
        return len(self.source.tokens) + len(self.start) + len(self.target) - 1


def target_states(network: Transformer, batch: Sequence[Example]) -> Tensor:
    """The hidden state that predicts each target token of the batch."""
    inputs = [[*example.start, *example.target[:-1]] for example in batch]
    layout, sources = Layout(list(map(len, inputs)), network.device), [e.source for e in batch]
    hidden = network.read(sources, packed(inputs, network.device), layout.positions, layout)
    ends = accumulate(layout.lengths)
    predicting = (range(end - len(e.target), end) for e, end in zip(batch, ends, strict=True))
    return hidden.index_select(0, packed(predicting, network.device))


def summed_loss(network: Transformer, batch: Sequence[Example]) -> Tensor:
    targets = packed((example.target for example in batch), network.device)
    return summed_cross_entropy(network.output(target_states(network, batch)), targets)


def sampled_loss(
    network: Transformer, batch: Sequence[Example], random: np.random.Generator
) -> Tensor:
    """`summed_loss` with each sampled token standing for those like it (Jean et al., 2015)."""
    size, device = len(network.output.weight), network.device
    targets = np.fromiter(chain.from_iterable(example.target for example in batch), np.int64)
    chance = np.minimum(_ALWAYS_SAMPLED / np.arange(1, size + 1), 1).astype(np.float32)
    # A model is always tempted to copy its source.
    chance[targets] = chance[[token for example in batch for token in example.source.tokens]] = 1
    tokens = np.flatnonzero(random.random(size) < chance)
    logits = network.output.over(*(on_device(a, device) for a in (tokens, -np.log(chance[tokens]))))
    columns = on_device(np.searchsorted(tokens, targets), device)
    return summed_cross_entropy(logits(target_states(network, batch)), columns)
