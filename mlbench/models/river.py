"""river's classifiers behind scikit-learn's interface."""

import inspect
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from river import base

from mlbench.models import progress
from mlbench.models.common.base import Classifier

Row = dict[int, float]


class RiverClassifier(Classifier):
    """Gives a river classifier each row as a dictionary from column number to value.

    A model for two classes, such as ``linear_model.LogisticRegression``, is given True and False for labels.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """river's models have no ``get_params``, but keep each argument as an attribute of its name."""
        names = inspect.signature(type(self.estimator)).parameters if deep else ()
        settings = {f"estimator__{name}": getattr(self.estimator, name, None) for name in names}
        return {"estimator": self.estimator, **settings}

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the rows afresh, once each and in order."""
        for name in ("estimator_", "classes_"):
            self.__dict__.pop(name, None)
        return self.partial_fit(X, y)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        rows, labels = self._examples(X, y, classes)
        for x, label in zip(_dictionaries(rows), labels, strict=True):
            self.estimator_.learn_one(x, label)
        return self

    def test_then_train(
        self, X: ArrayLike, y: ArrayLike, *, X_test: ArrayLike | None = None, return_proba: bool = False
    ) -> Any:
        """``predict`` then ``partial_fit``, row by row, as in ``StreamingARTMAP.test_then_train``."""
        rows, labels = self._examples(X, y)
        asked = None if X_test is None else _dictionaries(self._test_rows(X_test))
        answers = []
        for x, label in zip(_dictionaries(rows), labels, strict=True):
            answers.append(self._answer(x if asked is None else next(asked)))
            self.estimator_.learn_one(x, label)
        predicted = self._labels(answers)
        return (predicted, self._probabilities(answers)) if return_proba else predicted

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self._labels(list(map(self._answer, _dictionaries(self._test_rows(X)))))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return self._probabilities(list(map(self._answer, _dictionaries(self._test_rows(X)))))

    def _examples(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None
    ) -> tuple[np.ndarray, list]:
        """The checked rows, and their labels as river is to see them."""
        is_new = not hasattr(self, "estimator_")
        rows, labels = self._training_rows(X, y, reset=is_new)
        if is_new:
            self._start(next(_dictionaries(rows)))
        self._add_classes(labels, classes)
        given = labels.tolist()
        for label in dict.fromkeys(given):
            if label not in self._to_river:
                self._to_river[label] = self._truth_value(label) if self._is_binary else label
        return rows, [self._to_river[label] for label in given]

    def _start(self, x: Row) -> None:
        if not hasattr(self.estimator, "predict_proba_one"):
            raise ValueError(f"{type(self.estimator).__name__} is not a classifier")
        try:  # a model for two classes knows them before it has learned anything
            self._is_binary = set(self.estimator.clone().predict_proba_one(x)) == {False, True}
            self._has_probabilities = True
        except NotImplementedError:
            self._is_binary = self._has_probabilities = False
        self._to_river: dict[Any, Any] = {}
        self.estimator_ = self.estimator.clone()

    def _truth_value(self, label: Any) -> bool:
        """0 and 1 keep their meaning. Of other labels, the first to arrive is False."""
        if len(self._to_river) == 2:
            raise ValueError(
                f"{type(self.estimator).__name__} learns two classes, and {label!r} is a third: "
                "put it inside river.multiclass.OneVsRestClassifier"
            )
        return not next(iter(self._to_river.values())) if self._to_river else bool(label == 1)

    def _answer(self, x: Row) -> tuple[Any, dict[Any, float]]:
        """river's label and probabilities, for one evaluation where the label is just the likeliest class."""
        model = self.estimator_
        shares = model.predict_proba_one(x) if self._has_probabilities else {}
        if type(model).predict_one is base.Classifier.predict_one:
            return max(shares, key=shares.__getitem__, default=None), shares
        return model.predict_one(x), shares

    def _places(self) -> dict[Any, int]:
        """Each of river's labels' place in ``classes_``."""
        known = enumerate(self.classes_.tolist())
        return {self._to_river[label]: place for place, label in known if label in self._to_river}

    def _labels(self, answers: list[tuple[Any, dict[Any, float]]]) -> np.ndarray:
        """Where river has no answer yet, the first class that arrived."""
        places = self._places()
        first = places[next(iter(self._to_river.values()))]
        return self.classes_[[places.get(label, first) for label, _ in answers]]

    def _probabilities(self, answers: list[tuple[Any, dict[Any, float]]]) -> np.ndarray:
        places = self._places()
        table = np.zeros((len(answers), len(self.classes_)))
        table[:, list(places.values())] = [[shares.get(key, 0) for key in places] for _, shares in answers]
        if len(empty := np.flatnonzero(~(table.sum(axis=1) > 0))):
            table[empty] = self._labels([answers[i] for i in empty])[:, None] == self.classes_
        return table / table.sum(axis=1, keepdims=True)


def _dictionaries(rows: np.ndarray) -> Iterator[Row]:
    for first in range(0, len(rows), 256):
        if first:
            progress.report(first, len(rows))
        for row in rows[first : first + 256].astype(float, copy=False).tolist():
            yield dict(enumerate(row))
