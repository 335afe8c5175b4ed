"""From hidden states to logits, over the whole vocabulary or a part of it."""

from functools import cached_property

from torch import Tensor
from torch.nn.functional import linear, pad

from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.network.linear import Projection, fixed_projection
from conrpg_models.network.runtime import Runtime

# A GPU's fast kernels need an aligned width, and the decoder searches logits in such blocks.
BLOCK = 64


class OutputLayer:
    """Rows of logits are filled up to whole blocks with minus infinity."""

    def __init__(self, checkpoint: Checkpoint, runtime: Runtime) -> None:
        self.weight: Tensor = checkpoint.model.lm_head.weight
        self.bias: Tensor = checkpoint.model.final_logits_bias[0]
        self._runtime, self._is_training = runtime, bool(checkpoint.trained_parameters())

    def __call__(self, hidden: Tensor) -> Tensor:
        if self.weight.requires_grad:
            return self._projection(self.weight, self.bias)(hidden)
        return self._whole(hidden)

    def over(self, tokens: Tensor, shift: Tensor | float = 0.0) -> Projection:
        """The logits of these tokens alone, plus `shift`."""
        return self._projection(self.weight.index_select(0, tokens), self.bias[tokens] + shift)

    @cached_property
    def _whole(self) -> Projection:
        return self._projection(self.weight, self.bias)

    def _projection(self, weight: Tensor, bias: Tensor) -> Projection:
        spare, dtype = -len(weight) % BLOCK, self._runtime.dtype
        bias = pad(bias, (0, spare), value=float("-inf"))
        if not self._is_training:
            return fixed_projection(pad(weight, (0, 0, 0, spare)), bias, self._runtime)
        weight, bias = pad(weight.to(dtype), (0, 0, 0, spare)), bias.to(dtype)
        return lambda hidden: linear(hidden.to(dtype), weight, bias)
