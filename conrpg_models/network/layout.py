"""Rows of unequal length. Their tokens lie packed, so that padding enters no matrix product."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain

import numpy as np
import torch
from torch import Tensor


def on_device(array: np.ndarray, device: torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    if device.type == "cuda":
        # A copy from ordinary memory would wait for all the work queued so far.
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def packed(rows: Iterable[Iterable[int]], device: torch.device) -> Tensor:
    return on_device(np.fromiter(chain.from_iterable(rows), np.int64), device)


class Layout:
    """Moves between packed tokens [N, ...] and padded rows [B, T, ...]."""

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        self.lengths, self.device = lengths, device
        self.rows, self.width = len(lengths), max(lengths)
        self.is_full = min(lengths) == self.width

    @cached_property
    def real(self) -> np.ndarray:
        return np.arange(self.width) < np.asarray(self.lengths)[:, None]

    @cached_property
    def positions(self) -> Tensor:
        return on_device(self.real.nonzero()[1].copy(), self.device)

    @cached_property
    def bounds(self) -> Tensor:
        return on_device(np.cumsum([0, *self.lengths], dtype=np.int32), self.device)

    @cached_property
    def _slots(self) -> Tensor:
        return on_device(np.flatnonzero(self.real), self.device)

    def pad(self, tokens: Tensor) -> Tensor:
        if not self.is_full:
            blank = tokens.new_zeros(self.rows * self.width, *tokens.shape[1:])
            tokens = blank.index_copy_(0, self._slots, tokens)
        return tokens.view(self.rows, self.width, *tokens.shape[1:])

    def pack(self, padded: Tensor) -> Tensor:
        flat = padded.flatten(0, 1)
        return flat if self.is_full else flat.index_select(0, self._slots)
