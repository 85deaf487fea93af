import json

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.pipeline import Pipeline

from mlbench.models.common.preprocessing import Preprocessor
from mlbench.models.forest import RandomForest
from mlbench.models.sigmoid import SigmoidNetwork
from mlbench.models.tree import DecisionTree
from mlbench.runner.probes.disagreement import disagreement, spread_over_seeds, twins
from mlbench.runner.probes.learning_curve import accuracy_by_epoch
from mlbench.schema import Dataset

X, Y = load_iris(return_X_y=True)


def fitted(model, rows=X, labels=Y):
    data = Dataset(rows[::2], labels[::2], rows[1::2], labels[1::2], np.arange(len(rows) // 2))
    pipeline = Pipeline([("prepare", Preprocessor("none")), ("model", model)])
    return pipeline.fit(data.X_train, data.y_train), data


@pytest.mark.parametrize(("model", "width"), [(DecisionTree(max_features=2), 4), (RandomForest(5), 3)])
def test_disagreement_is_that_of_every_grid_point(model, width):
    rows = X[:, :width]
    pair = twins(model, rows, Y, seed=1)
    axes = [np.linspace(column.min(), column.max(), 40) for column in rows.T]
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, width)
    assert pair.grid_points == len(grid)
    assert 0 < pair.disagreement == np.mean(pair.first.predict(grid) != pair.second.predict(grid))
    assert pair.first.predict([pair.point]) != pair.second.predict([pair.point])
    assert spread_over_seeds(model, rows, Y, 1, pairs=1)[0] == pytest.approx(pair.disagreement, abs=0.015)


def test_the_study_uses_all_rows_and_forests_shrink_its_disagreement():
    found = json.loads(json.dumps(disagreement(*fitted(DecisionTree(max_features=2)), seed=0)))
    assert found["disagreement_train_accuracy"] == [1, 1]
    point = found["divergent_point"]
    assert len(set(point["labels"])) == len(point["paths"]) == 2
    assert point["features"] == ["x0", "x1", "x2", "x3"]
    for split in point["paths"][0] + point["paths"][1]:
        assert (point["values"][split["feature"]] <= split["threshold"]) == split["below"]
    forests = spread_over_seeds(RandomForest(50), X, Y, 0, pairs=4)
    assert forests.mean() < 0.6 * found["disagreement_spread"]["mean"]


def test_trees_that_agree_have_no_divergent_point():
    found = disagreement(*fitted(DecisionTree(), X[:100, 2:3], Y[:100]), seed=0)
    assert found["disagreement"] == 0
    assert "divergent_point" not in found


@pytest.mark.parametrize(("rows", "labels"), [(np.tile(X, 2), Y), (np.tile(X, (4, 1)), np.tile(Y, 4))])
def test_the_study_leaves_larger_data_alone(rows, labels):
    assert disagreement(*fitted(DecisionTree(), rows, labels), seed=0) == {}


def test_each_epochs_accuracy_is_that_of_a_fit_that_stopped_there():
    pipeline, data = fitted(SigmoidNetwork(epochs=4))
    curve = accuracy_by_epoch(pipeline, data, seed=0)["learning_curve"]
    stopped = [fitted(SigmoidNetwork(epochs=n))[0] for n in range(1, 5)]
    assert curve["train_accuracy"] == [model.score(data.X_train, data.y_train) for model in stopped]
    assert curve["test_accuracy"] == [model.score(data.X_test, data.y_test) for model in stopped]
    assert curve["loss"] == sorted(curve["loss"], reverse=True)
