"""Adam with clipped gradients, on float32 weights behind the bfloat16 ones that a model runs on.

A small batch's step is bound by memory, so the weights are passed over as seldom as possible.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import clip_grads_with_norm_, get_total_norm

from conrpg_models.batching import length_batches
from conrpg_models.network.runtime import Runtime

_WEIGHTS_IN_CACHE = 2**21


class Optimizer:
    """Until `close`, the layers' matrices among `parameters` are bfloat16 if the runtime is."""

    def __init__(
        self, parameters: Mapping[str, nn.Parameter], beta2: float, runtime: Runtime
    ) -> None:
        self.parameters = list(parameters.values())
        self.weights: dict[str, Tensor] = dict(parameters)  # always float32
        self._copies: list[tuple[nn.Parameter, Tensor]] = []
        for name, one in parameters.items():
            if runtime.dtype == torch.bfloat16 and ".layers." in name and one.ndim == 2:
                self.weights[name], one.data = one.data, one.data.to(runtime.dtype)
                self._copies.append((one, self.weights[name]))
        sizes = [exact.numel() for _, exact in self._copies]
        self._groups = [self._copies]
        if runtime.device.type == "cpu" and sizes:
            groups = length_batches(sizes, _WEIGHTS_IN_CACHE)
            self._groups = [[self._copies[at] for at in group] for group in groups]
        self._adam = torch.optim.Adam(self.weights.values(), betas=(0.9, beta2), fused=True)
        is_narrow = runtime.precision == "float16"
        self._scaler = torch.amp.GradScaler(runtime.device.type, enabled=is_narrow)

    def backward(self, loss: Tensor) -> None:
        self._scaler.scale(loss).backward()

    def step(self, learning_rate: float) -> None:
        self._adam.param_groups[0]["lr"] = learning_rate
        self._scaler.unscale_(self._adam)
        norm = get_total_norm([one.grad for one in self.parameters if one.grad is not None])
        # Adam steps whatever has a gradient: a group, and with the first, the weights with no copy.
        for group in self._groups:
            for copy, exact in group:
                exact.grad = None if copy.grad is None else copy.grad.float()
            clip_grads_with_norm_(self.weights.values(), 1.0, norm, foreach=True)
            self._scaler.step(self._adam)
            self._adam.zero_grad()
            _refresh(group)
        self._scaler.update()
        self.forget_gradients()

    def forget_gradients(self) -> None:
        for one in self.parameters:
            one.grad = None

    def state(self) -> dict[str, Any]:
        return {
            "parameters": self.weights,
            "optimizer": self._adam.state_dict(),
            "scaler": self._scaler.state_dict(),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.restore_weights(state["parameters"])
        self._adam.load_state_dict(state["optimizer"])
        self._scaler.load_state_dict(state["scaler"])

    def restore_weights(self, weights: Mapping[str, Tensor]) -> None:
        for name, one in self.weights.items():
            one.data.copy_(weights[name])
        _refresh(self._copies)

    def close(self) -> None:
        self.forget_gradients()
        for copy, exact in self._copies:
            copy.data = exact


def _refresh(copies: list[tuple[nn.Parameter, Tensor]]) -> None:
    for copy, exact in copies:
        copy.data.copy_(exact)
