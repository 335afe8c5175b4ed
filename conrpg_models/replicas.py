"""Data-parallel training: in a group of torch.distributed, each process takes part of a batch."""

from collections.abc import Sequence

import torch
from torch import Tensor, distributed, nn


def place() -> tuple[int, int]:
    """This process's rank, and how many there are."""
    if distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return 0, 1


def add_up(parameters: Sequence[nn.Parameter], loss: Tensor) -> Tensor:
    """Gives each process the sum of all their gradients, and returns that of their losses.

    One exchange a step, unlike DistributedDataParallel's hooks, lets a process that runs out of
    memory repeat its part, and one whose part is empty do nothing.
    """
    gradients = [torch.zeros_like(one) if one.grad is None else one.grad for one in parameters]
    joined = torch.cat([one.flatten().float() for one in (loss, *gradients)])
    distributed.all_reduce(joined)
    total, *sums = joined.split([1, *(one.numel() for one in gradients)])
    for parameter, gradient, summed in zip(parameters, gradients, sums, strict=True):
        parameter.grad = gradient.copy_(summed.view_as(gradient))
    return total[0].clone()
