"""The one training loop of the torch models, and where it runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from mlbench.models import progress
from mlbench.models.common.heap import keep_freed_memory
from mlbench.models.neural.pinning import pinned_threads
from mlbench.schema import UserError


def one_cycle(step: int, steps: int) -> float:
    """The share of the peak rate: a straight rise over the first fifth of the steps, then a straight fall."""
    done = (step + 0.5) / steps
    return min(done / 0.2, (1 - done) / 0.8)


def count_batches(n_rows: int, batch_size: int) -> int:
    return -(-n_rows // batch_size)


def train(
    optimisers: list[Optimizer],
    forward: Callable[[np.ndarray], Tensor],
    targets: np.ndarray,
    *,
    passes: int,
    batch_size: int,
    rate: Callable[[int, int], float],
    random: np.random.RandomState,
    bfloat16: bool,
    smoothing: float = 0.0,
) -> dict[str, list[float]]:
    """Lower the cross-entropy between ``forward(row numbers)`` and those rows' ``targets``.

    Each pass shuffles the rows into the fewest batches of at most ``batch_size``, evenly, so that no batch is
    left with a stray row. ``rate(step, steps)`` is the learning rate. Returns each pass's mean loss and
    accuracy, as measured on the batches while they were learned.
    """
    groups = [group for optimiser in optimisers for group in optimiser.param_groups]
    device = groups[0]["params"][0].device
    n_batches = count_batches(len(targets), batch_size)
    curve: dict[str, list[float]] = {"loss": [], "train_accuracy": []}
    with pinned_threads() as after_step:
        for done in range(passes):
            total_loss, right = torch.zeros(2, dtype=torch.float64, device=device)
            batches = np.array_split(random.permutation(len(targets)), n_batches)
            for step, batch in enumerate(batches, start=done * n_batches):
                truth = torch.from_numpy(targets[batch]).to(device)
                with torch.enable_grad(), torch.autocast(device.type, torch.bfloat16, enabled=bfloat16):
                    outputs = forward(batch)
                    loss = torch.nn.functional.cross_entropy(outputs, truth, label_smoothing=smoothing)
                loss.backward()
                for group in groups:
                    group["lr"] = rate(step, passes * n_batches)
                for optimiser in optimisers:
                    optimiser.step()
                    optimiser.zero_grad()
                with torch.no_grad():
                    total_loss += loss * len(batch)
                    right += (outputs.max(1).indices == truth).sum()  # faster than argmax
                after_step()
                progress.report(step + 1, passes * n_batches)
            if not total_loss.isfinite():
                raise ValueError("training diverged: the loss is no longer finite; lower learning_rate")
            curve["loss"].append(total_loss.item() / len(targets))
            curve["train_accuracy"].append(right.item() / len(targets))
    return curve


def has_native_bfloat16(device: torch.device) -> bool:
    """Whether this is a CPU that multiplies bfloat16 in hardware. Emulating it is slower than float32."""
    return (
        device.type == "cpu"
        and torch.backends.mkldnn.is_available()
        and torch.cpu.get_capabilities().get("avx512_bf16", False)
    )


def required_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise UserError("device is cuda, but torch finds no CUDA GPU here")
    return torch.device(name)


@contextmanager
def running_on(device: torch.device, threads: int) -> Iterator[None]:
    """Run torch on ``threads`` threads, with repeatable float32 GPU convolutions, within the block."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    keep_freed_memory()
    try:
        if device.type == "cuda":
            with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
                yield
        else:
            yield
    finally:
        torch.set_num_threads(before)
