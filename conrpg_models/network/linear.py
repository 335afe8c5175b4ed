"""Matrix products in the runtime's number format."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from conrpg_models.network.runtime import Runtime

Projection = Callable[[Tensor], Tensor]


class Int8Linear(nn.Module):
    """Weights scaled per output and inputs per row, so a row never depends on its batch."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        # Seven bits: without VNNI, pairs of byte products are summed in 16 bits and saturate.
        self.scales = weight.abs().amax(1).clamp_min(1e-12) / 63
        self.zero_points = torch.zeros(len(weight), dtype=torch.int64)
        rounded = (weight / self.scales[:, None]).round().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(rounded, None)
        self.bias = bias

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1])
        peak = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True))
        step = peak.clamp_min_(1e-12).div_(127)
        unsigned = (rows / step).add_(128.5).to(torch.uint8)
        product = torch.ops.onednn.qlinear_pointwise(
            unsigned, 1.0, 128, self.packed, self.scales, self.zero_points,
            None, 1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip
        return torch.addcmul(self.bias, product, step, out=product).view(*inputs.shape[:-1], -1)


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
