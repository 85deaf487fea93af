"""What is drawn is what the fitted models hold."""

import numpy as np
import pytest
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_hex
from sklearn.datasets import load_iris

from mlbench.datasets.builtin import circle_in_square, mnist
from mlbench.figures.drawing.plane import layers
from mlbench.figures.plots.covariances import pixel_maps
from mlbench.figures.plots.creases import crease_lines
from mlbench.report.palette import colour
from mlbench.results.model_file import load_model
from mlbench.results.store import Store

DIGITS = ("dataset.train_size=200", "dataset.test_size=60")


def saved(folder):
    [path] = folder.glob("runs/*/model.mlbench")
    return load_model(path)[0]


def cell(ax, row, column, width=28):
    """A picture of a montage, as bytes."""
    sheet = np.asarray(ax.images[0].get_array())[..., 0]
    left, right, bottom, top = ax.images[0].get_extent()
    tall, wide = len(sheet) // round(bottom - top), sheet.shape[1] // round(right - left)
    y, x = row * tall + (tall - 28) // 2, column * wide + (wide - width) // 2
    return np.round(255 * sheet[y : y + 28, x : x + width])


def test_boundaries_show_the_boxes_the_regions_and_the_recorded_accuracy(drawn, tmp_path):
    [ax] = drawn("boundaries", "model=artmap", "model.rho=0.8").axes
    model, [record] = saved(tmp_path)[-1], Store(tmp_path).records()
    [boxes] = [each for each in ax.collections if isinstance(each, PolyCollection)]
    corners = np.array([path.vertices[:4] for path in boxes.get_paths()])
    assert corners.min(axis=1) == pytest.approx(model.lower_)
    assert corners.max(axis=1) == pytest.approx(model.upper_)
    assert f"{record.accuracy:.2%}" in ax.get_title()
    regions = ax.images[0].get_array()
    y, x = np.indices(regions.shape[:2]).reshape(2, -1) / (len(regions) - 1)
    as_in_the_corner = (regions == regions[0, 0]).all(axis=2).ravel()
    assert np.mean(as_in_the_corner == model.predict(np.c_[x, y])) > 0.999


def test_boundaries_ring_support_vectors_in_the_users_units(drawn, tmp_path):
    data = circle_in_square(150, 1, 0)
    points = data.X_train * [1000, 0.01] + [5000, 3]
    table = tmp_path / "points.csv"
    table.write_text(
        "mass,ratio,kind\n"
        + "".join(f"{a},{b},k{k}\n" for (a, b), k in zip(points, data.y_train, strict=True))
    )
    [ax] = drawn(
        "boundaries", "model=svm", "dataset=file", f"dataset.path={table}", "dataset.target=kind"
    ).axes
    rings = ax.collections[-1].get_offsets()
    assert len(rings) == len(saved(tmp_path)[-1].support_)
    assert all(np.isclose(points, ring).all(axis=1).any() for ring in rings)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("mass", "ratio")


def test_creases_are_where_neurons_switch_on_and_add_up_to_the_outputs(drawn, tmp_path):
    pytest.importorskip("torch")
    settings = "model.hidden=40", "model.min_steps=20", "model.meta.scaling=range", "dataset.test_size=50"
    figure, pipeline = drawn("creases", *settings), saved(tmp_path)
    hidden, bias, output, output_bias = layers(pipeline)
    points = np.random.default_rng(0).random((20, 2))
    outputs = pipeline[-1].outputs(pipeline[:-1].transform(points))
    assert np.maximum(points @ hidden + bias, 0) @ output + output_bias == pytest.approx(outputs, abs=1e-4)
    for k, ax in enumerate(figure.axes[:2]):
        [lines] = [each for each in ax.collections if isinstance(each, LineCollection)]
        neurons = [abs(ends @ hidden + bias).max(axis=0).argmin() for ends in lines.get_segments()]
        assert sorted(neurons) == list(range(40))
        assert (lines.get_colors()[:, 0] == (output[neurons, k] > 0)).all()


def test_a_crease_line_spans_any_rectangle():
    rng = np.random.default_rng(0)
    low, high = np.array([100.0, -0.01]), np.array([900.0, 0.03])
    weights, through = rng.normal(size=(2, 50)) / (high - low)[:, None], rng.uniform(low, high, (50, 2))
    bias = -np.einsum("ij,ji->i", through, weights)
    ends, _ = crease_lines(weights, bias, low, high)
    assert np.einsum("iej,ji->ei", ends, weights) + bias == pytest.approx(0, abs=1e-9)
    assert not ((low < ends) & (ends < high)).all(axis=2).any()


def test_prototypes_are_the_corners_of_the_fullest_categories(drawn, tmp_path):
    [ax] = drawn("prototypes", "model=artmap", *DIGITS).axes
    model, data = saved(tmp_path)[-1], mnist()
    fullest = np.bincount(model.row_categories_[data.y_train[:200] == 1]).argmax()
    rows = data.X_train[:200][model.row_categories_ == fullest].reshape(-1, 28, 28)
    picture = cell(ax, 1, 0, width=57)
    assert len(rows) > 1
    assert (picture[:, :28] == rows.min(axis=0)).all()
    assert (picture[:, 29:] == 255 - rows.max(axis=0)).all()
    assert [to_hex(tick.get_bbox_patch().get_facecolor()) for tick in ax.get_yticklabels()] == [
        colour(i).lower() for i in range(10)
    ]


def test_attributions_name_rows_by_their_place_in_the_source_even_when_shuffled(drawn):
    [ax] = drawn("attributions", "model=nn_euclidean", "dataset.shuffle=true", *DIGITS).axes
    data = mnist()
    assert len(ax.texts) > 30
    for mark in ax.texts:
        test, train = (int(word) for word in mark.get_text().split()[:3:2])
        x, y = mark.get_position()
        assert train == np.linalg.norm(data.X_train[:200] - data.X_test[test].astype(float), axis=1).argmin()
        picture = cell(ax, round(y), x, width=57)
        assert (picture[:, :28].ravel() == data.X_test[test]).all()
        assert (picture[:, 29:].ravel() == data.X_train[train]).all()
        assert ("✗" in mark.get_text()) == (data.y_test[test] != data.y_train[train])


def test_a_pixels_map_is_its_covariance_with_every_pixel():
    images = np.random.default_rng(0).random((40, 3, 5, 2))
    grey = images.mean(axis=3)
    maps = pixel_maps(np.cov(images.reshape(40, -1).T), 3, 5)
    assert maps[2, 1, 0, 4] == pytest.approx(np.cov(grey[:, 2, 1], grey[:, 0, 4])[0, 1])


def test_trees_show_the_recorded_disagreement_and_two_paths_that_end_apart(drawn, tmp_path):
    figure = drawn("trees")
    [record] = Store(tmp_path).records()
    point = record.details["divergent_point"]
    assert f"{record.details['disagreement']:.1%}" in figure.get_suptitle()
    assert len(set(point["labels"])) == 2
    for ax, label, path in zip(figure.axes, point["labels"], point["paths"], strict=True):
        *forks, leaf = (t.get_text() for t in ax.texts if t.get_bbox_patch().get_linewidth() > 1)
        assert leaf.startswith(label)
        assert [fork.partition(" (cm)")[0] + " (cm)" for fork in forks] == [
            load_iris().feature_names[s["feature"]] for s in path
        ]
        boxes = [t.get_bbox_patch().get_window_extent() for t in ax.texts]
        assert all(box.count_overlaps(boxes) == 1 for box in boxes)
