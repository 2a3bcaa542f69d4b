"""Muon: momentum whose singular values are levelled, so that a layer learns in all of its directions at once.

PyTorch's own takes no convolutions, and always works in bfloat16, which many CPUs and older cards only emulate.
"""

import math

import torch
from torch import Tensor, nn

MOMENTUM = 0.95
ROUNDS, QUINTIC = 5, (3.4445, -4.7750, 2.0315)
"""Of the Newton-Schulz iteration, as Keller Jordan chose them. They leave singular values between about ½ and 1½."""
ADAM_SIZE = 0.2
"""The usual root mean square of AdamW's step, for a learning rate of 1. Muon's is scaled to match."""
INNER_WIDTH = 16
"""Inner layers take and give a multiple of this many channels. Those at a network's two ends are left to AdamW."""
MOST_FILTERS = 256
"""A layer with more is levelled in blocks of this many, since the cost grows with their square."""


class Muon:
    def __init__(self, network: nn.Module, dtype: torch.dtype) -> None:
        self._weights = {name: each for name, each in network.named_parameters() if _suits(each)}
        self._dtype = dtype
        self.momenta = {name: torch.zeros_like(each) for name, each in self._weights.items()}

    @torch.no_grad()
    def step(self, rate: float, decay: float) -> None:
        """Move its weights, which also shrink by the share `decay`. Their gradients are used up, so that another
        optimiser passes them over."""
        for name, weight in self._weights.items():
            if weight.grad is not None:
                ahead = weight.grad.lerp_(self.momenta[name].lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)
                rows = ahead.movedim(1, -1)  # which is how channels-last weights lie
                change = levelled(rows.to(self._dtype).flatten(1)).reshape(rows.shape).movedim(-1, 1)
                weight.mul_(1 - decay).add_(change, alpha=-rate * ADAM_SIZE)
                weight.grad = None


def levelled(matrix: Tensor) -> Tensor:
    """With its singular values about equal, and a root mean square of about 1."""
    filters, inputs = matrix.shape
    blocks = matrix.reshape(-1, filters if filters % MOST_FILTERS else MOST_FILTERS, inputs)
    tall = blocks.shape[1] > inputs
    wide = blocks.mT if tall else blocks
    wide = wide / (wide.norm(dim=(1, 2), keepdim=True) + 1e-7)
    linear, cubic, quintic = QUINTIC
    for left in reversed(range(ROUNDS)):
        square, size = wide @ wide.mT, 1 if left else math.sqrt(wide.shape[2])
        higher = square.baddbmm(square, square, beta=cubic, alpha=quintic)
        wide = wide.baddbmm(higher, wide, beta=linear * size, alpha=size)
    return (wide.mT if tall else wide).reshape(filters, inputs)


def _suits(weight: Tensor) -> bool:
    return weight.ndim > 1 and not any(channels % INNER_WIDTH for channels in weight.shape[:2])
