"""Section 3.3.4, Eqs. 4 and 5: the weights that turn a pair's features into its score."""

import numpy as np
import torch
from torch import Tensor

_STEPS = 600
_SHRINKAGE = 0.01


def hinge_loss(better_scores: Tensor, worse_scores: Tensor) -> Tensor:
    """Eq. 5, which is printed with its sign reversed."""
    return (1 - better_scores + worse_scores).clamp_min(0).mean()


@torch.enable_grad()
def fit_weights(better: np.ndarray, worse: np.ndarray) -> np.ndarray:
    """Each argument is [triples, features], standardised."""
    plus, minus = torch.tensor(better).double(), torch.tensor(worse).double()
    weights = torch.zeros(better.shape[1], dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.Adam([weights], lr=0.05, weight_decay=_SHRINKAGE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, _STEPS)
    for _ in range(_STEPS):
        optimizer.zero_grad()
        hinge_loss(plus @ weights, minus @ weights).backward()
        optimizer.step()
        schedule.step()
    return weights.detach().numpy()


def accuracy(weights: np.ndarray, better: np.ndarray, worse: np.ndarray) -> float:
    """The share of triples in which the better paraphrase scores higher."""
    return float(np.mean(better @ weights > worse @ weights))
