"""Element-wise steps that a GPU runs as one compiled kernel, when the tensor is large."""

import shutil
from collections.abc import Callable
from functools import cache, wraps
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

# Below this, calling compiled code takes longer than the plain steps.
_FEWEST_ELEMENTS = 2**22


@cache
def _can_compile() -> bool:
    # Triton builds its launcher with a C compiler.
    return bool(find_spec("triton") and (shutil.which("gcc") or shutil.which("clang")))


def _fused(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    compiled = cache(lambda: torch.compile(function))

    @wraps(function)
    def run(first: Tensor, *rest: Any) -> Tensor:
        pays = first.is_cuda and first.numel() >= _FEWEST_ELEMENTS and _can_compile()
        return (compiled() if pays else function)(first, *rest)

    return run


def dropout(hidden: Tensor, share: float) -> Tensor:
    return functional.dropout(hidden, share) if share else hidden


def normalize(hidden: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    if not hidden.is_cpu:
        weight, bias = weight.to(hidden.dtype), bias.to(hidden.dtype)
    return functional.layer_norm(hidden, weight.shape, weight, bias)


@_fused
def add_and_normalize(
    update: Tensor, hidden: Tensor, share: float, weight: Tensor, bias: Tensor
) -> Tensor:
    return normalize(hidden.to(update.dtype) + dropout(update, share), weight, bias)


@_fused
def log_normalizer(logits: Tensor) -> Tensor:
    """What each row's logits lose to become log-probabilities, in float32."""
    # On a CPU, logsumexp passes over memory four times, and log_softmax once.
    return logits.amax(-1, keepdim=True) - logits.float().log_softmax(-1).amax(-1, keepdim=True)


@_fused
def summed_cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.cross_entropy(logits.float(), targets, reduction="sum")
