"""Attention between packed tokens, by the kernel that is fastest on the device.

Shapes: B rows, N and M packed tokens, Q queries and S keys a row, H heads of width W.
"""

from collections.abc import Callable
from contextlib import nullcontext

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from conrpg_models.network.layout import Layout, on_device

# Queries [N, H, W], and keys and values [M, 2, H, W], to [N, H * W].
Attention = Callable[[Tensor, Tensor], Tensor]

# Not cuDNN, which builds a kernel for each new shape.
_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_SCORES_IN_CACHE = 2**20


def as_mask(visible: Tensor, dtype: torch.dtype) -> Tensor:
    """From [B, Q, S], what is added to every head's scores."""
    mask = torch.zeros_like(visible, dtype=dtype).masked_fill_(~visible, float("-inf"))
    return mask[:, None]


def padding_mask(keys: Layout, dtype: torch.dtype) -> Tensor | None:
    return None if keys.is_full else as_mask(on_device(keys.real, keys.device)[:, None], dtype)


def by_head(keys_values: Tensor, keys: Layout) -> Tensor:
    """[M, 2, H, W] to [2, B, H, S, W]."""
    return keys.pad(keys_values).permute(2, 0, 3, 1, 4)


def attend(query: Tensor, queries: Layout, keys_values: Tensor, mask: Tensor | None) -> Tensor:
    """`keys_values` are arranged `by_head`."""
    query = queries.pad(query.to(keys_values.dtype)).transpose(1, 2)
    keys, values = keys_values.unbind(0)
    if query.is_cpu and query.dtype == torch.bfloat16:
        # Twice as fast as the fused bfloat16 kernel, and four times with the backward pass.
        scaled = query.contiguous() * query.shape[-1] ** -0.5
        mixed = _mix(scaled, keys.contiguous(), values.contiguous(), mask)
    else:
        with sdpa_kernel(_KERNELS) if query.is_cuda else nullcontext():
            mixed = scaled_dot_product_attention(query, keys, values, mask)
    return queries.pack(mixed.transpose(1, 2)).flatten(1)


def _mix(query: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None = None) -> Tensor:
    """Attention in plain steps, on as many rows or heads at a time as stay in a CPU's cache."""
    shape, axis = torch.Size([*query.shape[:3], keys.shape[2]]), 0 if len(query) > 1 else 1
    step = max(1, shape[axis] * _SCORES_IN_CACHE // shape.numel())
    if step >= shape[axis]:
        scores = query @ keys.mT
        return (scores if mask is None else scores.add_(mask)).softmax(-1) @ values
    whole = [query, keys, values] if mask is None else [query, keys, values, mask.expand(shape)]
    return torch.cat(list(map(_mix, *(one.split(step, axis) for one in whole))), axis)


def masked(queries: Layout, keys: Layout, mask: Tensor | None, dtype: torch.dtype) -> Attention:
    return lambda query, keys_values: attend(
        query, queries, by_head(keys_values.to(dtype), keys), mask
    )


def within_rows(
    queries: Layout, keys: Layout, dtype: torch.dtype, head_width: int, causal: bool = False
) -> Attention:
    """Each query sees the keys of its row: all of them, or if `causal`, those up to its own."""
    if _has_packed_kernel(keys.device, dtype, head_width):
        rows = queries.bounds, keys.bounds, queries.width, keys.width
        return lambda query, keys_values: torch.ops.aten._flash_attention_forward(
            query, *keys_values.unbind(1), *rows, 0.0, causal, False
        )[0].flatten(1)
    if not causal:
        return masked(queries, keys, padding_mask(keys, dtype), dtype)
    earlier = torch.ones(1, keys.width, keys.width, dtype=torch.bool, device=keys.device).tril()
    return masked(queries, keys, as_mask(earlier, dtype), dtype)


def _has_packed_kernel(device: torch.device, dtype: torch.dtype, head_width: int) -> bool:
    return (
        device.type == "cuda"
        and dtype != torch.float32
        and head_width in range(8, 129, 8)
        and torch.backends.cuda.is_flash_attention_available()
        and torch.cuda.get_device_capability(device) >= (8, 0)
    )
