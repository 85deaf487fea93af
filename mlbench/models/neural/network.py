"""What the torch classifiers share: scaling, fitting, predicting, and their stored state."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from math import prod
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.utils import check_random_state
from torch import Tensor, nn
from torch.optim import Optimizer

from mlbench.models.common.base import Classifier, check_choice, check_number, count_threads
from mlbench.models.common.state import Derives, check_array, check_sizes
from mlbench.models.common.threads import blocks
from mlbench.models.neural import training

# The most input values and rows predicted at once: a CPU's activations stay in its cache, a GPU is kept busy.
BLOCK_LIMITS = {"cpu": (100_000, 256), "cuda": (800_000, 4096)}
THREADED_WORK = 20_000_000  # multiplications in a batch, below which a second thread only waits


class Network(Derives, Classifier, ABC):
    """A torch network as a scikit-learn classifier. A subclass gives its ``nn.Module`` and its recipe.

    The fitted network is ``weights_``, the module's state dict as float32 arrays. Its last layer is named
    ``output``, and it receives ``(row - offset_) / scale_``. torch's global random state is never used.
    """

    weights_: dict[str, np.ndarray]
    offset_: np.ndarray
    scale_: np.ndarray
    n_epochs_: int
    _trainer: tuple[torch.device, nn.Module, list[Optimizer]]  # kept for partial_fit
    details_: dict[str, Any]

    def __init__(
        self,
        epochs: int,
        min_steps: int,
        batch_size: int,
        learning_rate: float,
        random_state: int | np.random.RandomState | None,
        n_jobs: int | None,
        device: str,
    ) -> None:
        self.epochs = epochs
        self.min_steps = min_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device

    @abstractmethod
    def _new_module(self) -> nn.Module:
        """The layers, for ``n_features_in_`` and ``classes_``."""

    @abstractmethod
    def _measure_scale(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The offset and the scale of each column."""

    @abstractmethod
    def _work_per_row(self) -> int:
        """Roughly how many multiplications the forward pass makes for a row."""

    @abstractmethod
    def _new_optimisers(self, module: nn.Module) -> list[Optimizer]:
        """The recipe's optimisers. The training loop sets their rate."""

    def _shaped(self, rows: Tensor) -> Tensor:
        """Scaled rows (n, features) in the shape that the module takes."""
        return rows

    def _seed(self, module: nn.Module, seed: int) -> None:
        """Seed the module's dropout, if it has any."""

    def _rate(self, step: int, steps: int) -> float:
        return self.learning_rate * training.one_cycle(step, steps)

    def _label_smoothing(self) -> float:
        return 0.0

    def _allows_bfloat16(self) -> bool:
        return False

    def check_params(self) -> None:
        check_number("epochs", self.epochs, 1, whole=True)
        check_number("min_steps", self.min_steps, 0, whole=True)
        check_number("batch_size", self.batch_size, 1, whole=True)
        check_number("learning_rate", self.learning_rate, 0, open_low=True)
        check_choice("device", self.device, ("cpu", "cuda"))
        count_threads(self.n_jobs)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train a new network: ``epochs`` passes, or as many more as it takes to make ``min_steps`` steps."""
        for name in ("classes_", "weights_"):
            self.__dict__.pop(name, None)
        return self._learn(X, y, None, self.min_steps)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Continue training: the whole schedule of ``epochs`` passes, over these rows alone.

        The first batch fixes the input scale. A class that was not in ``classes`` gets a new output.
        """
        return self._learn(X, y, classes, 0)

    def predict(self, X: ArrayLike) -> np.ndarray:
        winners = self.outputs(X).argmax(axis=1)
        return self.classes_[winners]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return softmax(self.outputs(X).astype(np.float64), axis=1)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """``outputs``; for two classes, as scikit-learn has it, the second output less the first."""
        outputs = self.outputs(X)
        return outputs[:, 1] - outputs[:, 0] if len(self.classes_) == 2 else outputs

    def outputs(self, X: ArrayLike) -> np.ndarray:
        """The last layer before softmax, (n, classes), always computed in float32."""
        rows = self._test_rows(X)
        return self._apply(self._ready(), rows)

    @property
    def n_parameters_(self) -> int:
        """Weights, biases and batch-norm statistics. The input scale folds into the first layer."""
        return sum(array.size for array in self.weights_.values())

    def check_state(self) -> None:
        """Refuse a stored state whose arrays do not make this network."""
        self.check_params()
        _, n_features = check_sizes(self)
        for name, shape in self._shapes().items():
            check_array(SimpleNamespace(**self.weights_), name, "f", shape)
        check_array(self, "offset_", "f", (n_features,))
        check_array(self, "scale_", "f", (n_features,), low=np.finfo(float).tiny)

    def __getstate__(self) -> dict[str, Any]:
        """Everything but the optimisers' moments, which would triple the size of a stored model."""
        return {name: value for name, value in super().__getstate__().items() if name != "_trainer"}

    def _learn(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None, min_steps: int) -> Self:
        self.check_params()
        is_new = not hasattr(self, "weights_")
        device = training.required_device(self.device) if is_new else self._device()
        rows, labels = self._training_rows(X, y, reset=is_new)
        if is_new:
            self.offset_, self.scale_ = self._measure_scale(rows)
            self.n_epochs_, self.details_ = 0, {"steps": 0, "learning_curve": {}}
        targets, earlier = self._add_classes(labels, classes)
        seed = check_random_state(self.random_state).randint(2**31)
        random = np.random.RandomState([seed, self.details_["steps"]])
        if is_new or len(earlier) < len(self.classes_):
            self._make_weights(random, None if is_new else earlier)

        if not hasattr(self, "_trainer") or self._trainer[0] != device:
            module = self._module(device)
            self._trainer = device, module, self._new_optimisers(module)
        _, module, optimisers = self._trainer
        self._seed(module, int(random.randint(2**31)))
        n_batches = training.count_batches(len(rows), self.batch_size)
        passes = max(self.epochs, training.count_batches(min_steps, n_batches))
        bfloat16 = self._allows_bfloat16() and training.has_native_bfloat16(device)
        scaled = self._scaler(rows.dtype, device)
        with training.running_on(device, self._threads(min(len(rows), self.batch_size))):
            curve = training.train(
                optimisers,
                lambda batch: module(scaled(rows[batch])),
                targets.astype(np.int64),
                passes=passes,
                batch_size=self.batch_size,
                rate=self._rate,
                random=random,
                bfloat16=bfloat16,
                smoothing=self._label_smoothing(),
            )
        self.weights_ = {name: tensor.cpu().numpy() for name, tensor in module.state_dict().items()}
        self._derived = []
        self.n_epochs_ = passes
        self.details_["steps"] += passes * n_batches
        self.details_["precision"] = "bfloat16" if bfloat16 else "float32"
        for name, values in curve.items():
            self.details_["learning_curve"].setdefault(name, []).extend(values)
        return self

    def _make_weights(self, random: np.random.RandomState, earlier: np.ndarray | None) -> None:
        """Draw weights as torch's layers do. ``earlier`` are the new indices of the classes to keep."""
        shapes = self._shapes()
        weights = {}
        for name, shape in shapes.items():
            layer, part = name.split(".")
            inputs = shapes[f"{layer}.weight"][1:]
            if inputs:
                weights[name] = (random.uniform(-1, 1, shape) / np.sqrt(prod(inputs))).astype(np.float32)
            else:  # batch norm starts as the identity
                weights[name] = np.full(shape, part in ("weight", "running_var"), np.float32)
            if earlier is not None:
                weights[name][earlier if layer == "output" else ...] = self.weights_[name]
        self.weights_ = weights
        self.__dict__.pop("_trainer", None)

    def _empty_module(self) -> nn.Module:
        with torch.device("meta"):  # allocates nothing, and draws no random numbers
            return self._new_module()

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: tuple(tensor.shape) for name, tensor in self._empty_module().state_dict().items()}

    def _module(self, device: torch.device) -> nn.Module:
        """The module with ``weights_``, whose memory it shares on a CPU."""
        module = self._empty_module()
        state = module.state_dict()
        state.update({name: as_tensor(self.weights_[name], device) for name in state})
        module.load_state_dict(state, assign=True)
        return module

    def _derive(self) -> nn.Module:
        return self._module(self._device()).eval()

    def _threads(self, n_rows: int) -> int:
        return count_threads(self.n_jobs) if n_rows * self._work_per_row() > THREADED_WORK else 1

    def _scaler(self, dtype: np.dtype, device: torch.device) -> Callable[[np.ndarray], Tensor]:
        """Turns rows of ``dtype`` into the network's input, subtracting before any precision is lost."""
        exact = np.promote_types(dtype, np.float32)
        offset, scale = self.offset_.astype(exact), self.scale_.astype(exact)

        def scaled(rows: np.ndarray) -> Tensor:
            values = rows.astype(exact, order="C")
            values -= offset
            values /= scale
            return self._shaped(as_tensor(values, device))

        return scaled

    def _device(self) -> torch.device:
        """Where a fitted model runs: its ``device``, or the CPU once it is on a machine without a GPU."""
        return torch.device("cuda" if self.device == "cuda" and torch.cuda.is_available() else "cpu")

    def _apply(self, function: Callable[[Tensor], Tensor], rows: np.ndarray) -> np.ndarray:
        """``function`` of the scaled rows, a block at a time."""
        device = self._ready().output.weight.device
        scaled = self._scaler(rows.dtype, device)
        most_values, most_rows = BLOCK_LIMITS[device.type]
        size = min(max(most_values // rows.shape[1], 16), most_rows)
        with training.running_on(device, self._threads(min(len(rows), size))), torch.inference_mode():
            return torch.cat([function(scaled(block)) for block in blocks(rows, size)]).cpu().numpy()


def as_tensor(array: np.ndarray, device: torch.device) -> Tensor:
    """``array`` as float32 on ``device``, sharing its memory where it can."""
    return torch.from_numpy(np.require(array, np.float32, ("C", "W"))).to(device)
