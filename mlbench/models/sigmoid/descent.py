"""Per-sample gradient descent on one layer of units, many samples at a time. docs/sigmoid.md derives it."""

import numpy as np

from mlbench.models.common.threads import blocks

BLOCK = 64
SWEEP_OUTPUTS = 1024
# Both activations are a tanh, which cannot overflow: sigmoid(z) = (1 + tanh(z / 2)) / 2. With
# u = tanh(gain * z) and targets s = ±1, the error is gain * (u - s) and the slope is gain² * (1 - u²).
GAINS = {"sigmoid": 0.5, "tanh": 1.0}


def descend(weights: np.ndarray, inputs: np.ndarray, signs: np.ndarray, gain: float, rate: float) -> float:
    """Per-sample gradient descent on ``weights``, in place, a block at a time; returns the summed loss.

    Sample i's sums under the weights that the samples before it have left are its sums under the block's
    first weights, minus rate * Σ_{j<i} (x_i · x_j) δ_j. Fixed-point iteration solves that: each sweep
    makes at least one more δ final, and when a sweep changes nothing they equal the plain loop's.
    """
    step = rate * gain**3
    sweep = max(1, min(BLOCK, SWEEP_OUTPUTS // len(weights)))
    earlier = np.tri(min(BLOCK, len(inputs)), k=-1, dtype=inputs.dtype) * float(-step * gain)
    loss = 0.0
    for block, targets in zip(blocks(inputs, BLOCK), blocks(signs, BLOCK), strict=True):
        sums = block @ weights.T
        sums *= gain
        coupling = block @ block.T
        coupling *= earlier[: len(block), : len(block)]
        deltas = np.zeros_like(sums)
        for start in range(0, len(block), sweep):
            part = slice(start, start + sweep)
            base = sums[part] + coupling[part, :start] @ deltas[:start] if start else sums[part]
            deltas[part], errors = _fixed_point(base, coupling[part, part], targets[part])
            loss += float(np.vdot(errors, errors))
        deltas *= step
        weights -= deltas.T @ block
    return loss * gain**2 / 2


def _fixed_point(
    base: np.ndarray, coupling: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    sums, last = base.copy(), b""
    for _ in range(len(base)):
        deltas, errors = _deltas(sums, targets)
        if (current := deltas.tobytes()) == last:
            break
        last = current
        sums = coupling.dot(deltas)
        sums += base
    return deltas, errors


def _deltas(sums: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(u - s)(1 - u²) and u - s, for u = tanh(sums), which overwrites ``sums``."""
    np.tanh(sums, sums)
    errors = sums - targets
    sums *= sums
    sums *= errors
    return errors - sums, errors
