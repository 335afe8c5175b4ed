"""Matrix products in the runtime's number format."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from conrpg_models.network.runtime import Runtime, has_vnni, release_freed_memory

Projection = Callable[[Tensor], Tensor]
# Takes rows, their peaks and a scratch copy, and multiplies `rows / peak` by the weights.
_Kernel = Callable[[Tensor, Tensor, Tensor], Tensor]

_ZERO = 128
# Added to a float32, this rounds it and leaves the integer, plus _ZERO, in the lowest byte.
_ROUNDER = 1.5 * 2**23 + _ZERO
# oneDNN is a third faster than FBGEMM on many rows, and slower on up to this many.
_FEW_ROWS = 12


class Int8Linear(nn.Module):
    """Weights scaled per output and inputs per row, so that one row's size never harms another.

    Large models have a few huge input channels, which would leave the rest no precision. Given
    `typical` inputs, part of those channels' size moves into the weights (Xiao et al., 2023).
    """

    def __init__(self, weight: Tensor, bias: Tensor, typical: Tensor | None = None) -> None:
        super().__init__()
        self.bias, self.balance = bias, None
        if typical is not None:
            size = typical.abs().amax(0)
            self.balance = (size / size.mean().clamp_min(1e-12)).clamp_min(1).rsqrt()
            weight = weight / self.balance
        # Without VNNI, pairs of byte products are summed in 16 bits, where 8 bits would saturate.
        scales = weight.abs().amax(1).clamp_min(1e-12) / (127 if has_vnni() else 63)
        levels = (weight / scales[:, None]).round_().to(torch.int8)
        # Without VNNI, oneDNN packs the weights again at every call.
        self._kernel = (_onednn if has_vnni() else _fbgemm)(levels, scales)
        # Each kernel needs its own copy of the weights, which is too much for a large model.
        is_worthwhile = has_vnni() and typical is None
        self._for_few_rows = cache(partial(_fbgemm, levels, scales)) if is_worthwhile else None

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.ndim != 2:
            return self.forward(inputs.flatten(0, -2)).unflatten(0, inputs.shape[:-1])
        rows = inputs.float() if self.balance is None else inputs * self.balance
        scratch, kernel = rows.abs(), self._kernel
        if self._for_few_rows and rows.shape[0] <= _FEW_ROWS:
            kernel = self._for_few_rows()
        # A row of zeros gets arbitrary bytes, and then its peak of zero cancels their product.
        peak = scratch.amax(1, keepdim=True)
        product = kernel(rows, peak, scratch)
        return torch.addcmul(self.bias, product, peak, out=product)


def _onednn(levels: Tensor, scales: Tensor) -> _Kernel:
    stored = torch.ops.onednn.qlinear_prepack(levels, None), scales, torch.zeros(1).long()
    plain_output = None, 1.0, 0, torch.float32, "none", list[float](), ""
    rounder = torch.full(levels.shape[1:], _ROUNDER)
    multiply = torch.ops.onednn.qlinear_pointwise.default

    def kernel(rows: Tensor, peak: Tensor, scratch: Tensor) -> Tensor:
        torch.addcmul(rounder, rows, peak.reciprocal(), value=127, out=scratch)
        # With signed bytes, oneDNN takes a path that is over a thousand times slower.
        unsigned = scratch.view(torch.int32).to(torch.uint8)
        return multiply(unsigned, 1 / 127, _ZERO, *stored, *plain_output)

    return kernel


def _fbgemm(levels: Tensor, scales: Tensor) -> _Kernel:
    zero_points = torch.zeros(len(levels), dtype=torch.int64)
    # FBGEMM takes only torch's deprecated quantized tensors.
    with warnings.catch_warnings(action="ignore"):
        weight = torch._make_per_channel_quantized_tensor(levels, scales.double(), zero_points, 0)
    stored = torch.ops.quantized.linear_prepack(weight, None)
    multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default
    return lambda rows, peak, scratch: multiply(
        torch.div(rows, peak, out=scratch), 1 / 127, _ZERO, stored
    )


class CalibratedInt8Linear(nn.Module):
    """Answers its first call exactly, and becomes int8 with that call's inputs as typical."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.product: nn.Module = layer

    def forward(self, inputs: Tensor) -> Tensor:
        if isinstance(layer := self.product, nn.Linear):
            weight = layer.weight.float()
            bias = weight.new_zeros(len(weight)) if layer.bias is None else layer.bias.float()
            # A sequence's first token is an attention sink, and unlike any other.
            self.product = Int8Linear(weight, bias, inputs[..., 1:, :].flatten(0, -2))
            release_freed_memory()
            return linear(inputs, weight, bias)
        return self.product(inputs)


def fixed_projection(weight: Tensor, bias: Tensor, runtime: Runtime) -> Projection:
    """A product that no gradient passes through, converted once."""
    weight, bias = weight.detach(), bias.detach()
    if runtime.precision == "int8":
        return Int8Linear(weight, bias).forward
    weight, bias = weight.to(runtime.dtype), bias.to(runtime.dtype)
    return lambda inputs: linear(inputs.to(weight.dtype), weight, bias)


def projection(parts: Sequence[nn.Linear], runtime: Runtime) -> Projection:
    """The parts' outputs side by side, from one product."""

    def joined(dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        weights, biases = zip(*((p.weight.to(dtype), p.bias.to(dtype)) for p in parts), strict=True)
        if len(parts) == 1:
            return weights[0], biases[0]
        return torch.cat(weights), torch.cat(biases)

    if not parts[0].weight.requires_grad:
        return fixed_projection(*joined(torch.float32), runtime)
    return lambda inputs: linear(inputs.to(runtime.dtype), *joined(runtime.dtype))
