"""The optimisers of the torch models.

They call torch's functional forms, since its optimiser classes import a compiler on first use, which would
put a second of imports inside the training time.
"""

from typing import Protocol

import torch
from torch import Tensor
from torch.optim.adadelta import adadelta
from torch.optim.adamw import adamw


class Optimiser(Protocol):
    """Moves weights against their gradients, in place, remembering what it needs between steps."""

    def step(self, weights: list[Tensor], gradients: list[Tensor], rate: float) -> None: ...


class AdamW:
    """Adam with decoupled weight decay (Loshchilov and Hutter, 2019)."""

    def __init__(self, weights: list[Tensor], decay: float) -> None:
        self.decay = decay
        self.means = [torch.zeros_like(weight) for weight in weights]
        self.squares = [torch.zeros_like(weight) for weight in weights]
        self.steps = [weight.new_zeros(()) for weight in weights]

    def step(self, weights: list[Tensor], gradients: list[Tensor], rate: float) -> None:
        adamw(
            *(weights, gradients, self.means, self.squares, [], self.steps),
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.99,
            lr=rate,
            weight_decay=self.decay,
            eps=1e-8,
            maximize=False,
        )


class Adadelta:
    """Adadelta (Zeiler, 2012), with torch's defaults."""

    def __init__(self, weights: list[Tensor]) -> None:
        self.squares = [torch.zeros_like(weight) for weight in weights]
        self.deltas = [torch.zeros_like(weight) for weight in weights]
        self.steps = [torch.zeros(()) for _ in weights]

    def step(self, weights: list[Tensor], gradients: list[Tensor], rate: float) -> None:
        state = (self.squares, self.deltas, self.steps)
        adadelta(weights, gradients, *state, lr=rate, rho=0.9, eps=1e-6, weight_decay=0.0, maximize=False)


class Muon:
    """Muon (Jordan et al., 2024) for convolution kernels, and AdamW for the other weights.

    A kernel moves along its Nesterov momentum with the singular values evened out, so that a short schedule
    also learns the directions in which the gradient is weak.
    """

    MOMENTUM = 0.85
    KERNEL_RATE = 3.0  # times the others' rate

    def __init__(self, weights: list[Tensor], decay: float) -> None:
        self.decay = decay
        self.momenta = {i: torch.zeros_like(weight) for i, weight in enumerate(weights) if weight.ndim == 4}
        self.others = [i for i in range(len(weights)) if i not in self.momenta]
        self.adam = AdamW([weights[i] for i in self.others], decay)

    def step(self, weights: list[Tensor], gradients: list[Tensor], rate: float) -> None:
        self.adam.step([weights[i] for i in self.others], [gradients[i] for i in self.others], rate)
        for i, momentum in self.momenta.items():
            momentum.lerp_(gradients[i], 1 - self.MOMENTUM)
            move = even_out(gradients[i].lerp(momentum, self.MOMENTUM).flatten(1)).view_as(momentum)
            weights[i].mul_(1 - rate * self.decay).sub_(move, alpha=rate * self.KERNEL_RATE)


def even_out(matrix: Tensor) -> Tensor:
    """``matrix`` with its singular values pushed towards 1, by three of Muon's Newton-Schulz steps."""
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(3):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix
