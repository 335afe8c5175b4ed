"""Matrix products in the runtime's number format."""

import warnings
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from conrpg_models.network.runtime import Runtime, release_freed_memory

Projection = Callable[[Tensor], Tensor]


class Int8Linear(nn.Module):
    """Weights scaled per output and inputs per row, so a row never depends on its batch.

    Some models have a few huge input channels, which would leave the rest no precision. Given
    `typical` inputs, part of those channels' size moves into the weights (Xiao et al., 2023).
    """

    def __init__(self, weight: Tensor, bias: Tensor, typical: Tensor | None = None) -> None:
        super().__init__()
        self.balance = None
        if typical is not None:
            size = typical.abs().amax(0)
            self.balance = (size / size.mean().clamp_min(1e-12)).clamp_min(1).rsqrt()
            weight = weight / self.balance
        # Seven bits: without VNNI, pairs of byte products are summed in 16 bits and saturate.
        scales = weight.abs().amax(1).clamp_min(1e-12) / 63
        zero_points = torch.zeros(len(weight), dtype=torch.int64)
        # FBGEMM takes only torch's deprecated quantized tensors. oneDNN does not need them, but on
        # AVX2 it packs the weights again at every call, and is a third as fast on a few rows.
        with warnings.catch_warnings(action="ignore"):
            rounded = torch.quantize_per_channel(weight, scales, zero_points, 0, torch.qint8)
        self.packed = torch.ops.quantized.linear_prepack(rounded, None)
        self.bias = bias

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1])
        if self.balance is not None:
            rows = rows * self.balance
        peak = rows.abs().amax(1, keepdim=True).clamp_min_(1e-12)
        product = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32(
            rows / peak, 1 / 127, 128, self.packed
        )
        return torch.addcmul(self.bias, product, peak, out=product).view(*inputs.shape[:-1], -1)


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
        return Int8Linear(weight, bias)
    weight, bias = weight.to(runtime.dtype), bias.to(runtime.dtype)
    return lambda inputs: linear(inputs.to(weight.dtype), weight, bias)


def projection(parts: Sequence[nn.Linear], runtime: Runtime) -> Projection:
    """The parts' outputs side by side, from one product."""

    def joined() -> tuple[Tensor, Tensor]:
        if len(parts) == 1:
            return parts[0].weight, parts[0].bias
        return torch.cat([p.weight for p in parts]), torch.cat([p.bias for p in parts])

    if not parts[0].weight.requires_grad:
        return fixed_projection(*joined(), runtime)
    # Mixed precision: the optimizer keeps float32 weights.
    return lambda inputs: linear(*(tensor.to(runtime.dtype) for tensor in (inputs, *joined())))
