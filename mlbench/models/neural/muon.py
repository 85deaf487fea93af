"""The Muon optimiser (Jordan et al., 2024) for convolution kernels. torch's own takes only matrices."""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.85


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, orthogonalised, so that a short schedule also learns the gradient's weak directions.

    A kernel moves by ``gain`` times the rate, and decays by ``weight_decay`` times the rate.
    """

    def __init__(self, kernels: Iterable[Tensor], gain: float, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": 0.0, "gain": gain, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in group["params"]:
                momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
                momentum.lerp_(kernel.grad, 1 - MOMENTUM)
                update = newton_schulz(kernel.grad.lerp(momentum, MOMENTUM).flatten(1)).view_as(kernel)
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.sub_(update, alpha=group["lr"] * group["gain"])


def newton_schulz(matrix: Tensor) -> Tensor:
    """``matrix`` with its singular values pushed towards 1, by three steps of Muon's quintic iteration."""
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(3):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix
