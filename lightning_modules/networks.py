"""Parts that every trainer's networks are made of."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn


class Mlp(nn.Module):
    def __init__(
        self, inputs: int, hidden: Sequence[int], outputs: int, head_gain: float = 1.0, activation: str = "silu"
    ) -> None:
        """A small `head_gain` starts the outputs near zero. On a CPU, "elu" costs more than the matrix products."""
        super().__init__()
        widths, bend = [inputs, *hidden], {"silu": nn.SiLU, "elu": nn.ELU}[activation]
        self.body = nn.Sequential(*(layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), bend())))
        self.head = nn.Linear(widths[-1], outputs)
        with torch.no_grad():
            self.head.weight *= head_gain
            self.head.bias.zero_()

    def forward(self, values: Tensor) -> Tensor:
        return self.head(self.body(values))


class Normaliser(nn.Module):
    """Standardises by the mean and variance of everything that it has been shown."""

    FLOOR = 0.01  # added to the standard deviation, so that a constant input stays harmless
    mean: Tensor
    var: Tensor
    count: Tensor
    raw: Tensor  # flags inputs that pass through as they are

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("var", torch.ones(width))
        self.register_buffer("count", torch.zeros((), dtype=torch.long))
        self.register_buffer("raw", torch.zeros(width, dtype=torch.bool), persistent=False)

    @property
    def spread(self) -> Tensor:
        return self.var.sqrt() + self.FLOOR

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.spread

    def undo(self, values: Tensor, columns: slice = slice(None)) -> Tensor:
        return values * self.spread[columns] + self.mean[columns]

    @torch.no_grad()
    def update(self, values: Tensor, average: Callable[[Tensor], Tensor] = lambda x: x, workers: int = 1) -> None:
        """Take in rows (rows, width). `average` is over `workers` that each bring as many."""
        mean = average(values.mean(0))
        var = average((values - mean).square_().mean(0))
        self.count += len(values) * workers
        share = len(values) * workers / self.count
        self.var.lerp_(var + (1 - share) * (mean - self.mean) ** 2, share).masked_fill_(self.raw, (1 - self.FLOOR) ** 2)
        self.mean.lerp_(mean, share).masked_fill_(self.raw, 0)
