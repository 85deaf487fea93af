"""The index head of the attribution network: one unit vector for each training row, scored by cosine."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize
from torch.optim import AdamW

from mlbench.models.neural.training import has_native_bfloat16, one_cycle, train

LOGIT_SCALE = 40.0  # the inverse of the softmax's temperature
BATCH_SIZE = 512
PEAK_RATE = 0.001
MAX_MIXUP = 0.5  # another row's share of a query; above a half, that row would be the right answer
MAX_SCORES = 4_000_000  # held at once


def pca(centred: Tensor, size: int, random: np.random.RandomState) -> Tensor:
    """An orthonormal basis (features, size) near the leading principal components, by subspace iteration.

    Where the rows span fewer directions than that, random ones fill the basis.
    """
    basis = torch.from_numpy(random.standard_normal((centred.shape[1], size)).astype(np.float32))
    basis = normalize(basis, dim=0)
    for _ in range(2):
        basis = torch.linalg.qr(normalize(centred.T @ (centred @ basis), dim=0) + 1e-4 * basis).Q
    return basis


def train_head(
    embeddings: Tensor, epochs: int, random: np.random.RandomState
) -> tuple[Tensor, dict[str, list[float]]]:
    """The head for rows of one class, and its learning curve.

    It starts from the embeddings, and learns to name a row from its embedding blended with another's.
    """
    n_rows, device = len(embeddings), embeddings.device
    head = embeddings.clone().requires_grad_()

    def forward(batch: np.ndarray) -> Tensor:
        others = random.randint(n_rows, size=len(batch))
        shares = torch.from_numpy(random.uniform(0, MAX_MIXUP, (len(batch), 1))).float().to(device)
        queries = normalize(embeddings[batch].lerp(embeddings[others], shares))
        return (LOGIT_SCALE * queries) @ normalize(head).T

    curve = train(
        [AdamW([head], betas=(0.9, 0.99), weight_decay=0.0, fused=True)],
        forward,
        np.arange(n_rows),
        passes=epochs,
        batch_size=BATCH_SIZE,
        rate=lambda step, steps: PEAK_RATE * one_cycle(step, steps),
        random=random,
        bfloat16=has_native_bfloat16(device),
    )
    return normalize(head.detach()), curve


def best_rows(head: np.ndarray, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the head's highest-scoring row and that score."""
    vectors = torch.from_numpy(head).float()
    pieces = torch.from_numpy(queries).split(1 + MAX_SCORES // len(head))
    scores, rows = zip(*((block @ vectors.T).max(dim=1) for block in pieces), strict=True)
    return torch.cat(rows).numpy(), torch.cat(scores).numpy()
