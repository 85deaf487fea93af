import numpy as np
import pytest
from matplotlib.path import Path
from scipy.spatial.distance import pdist, squareform

from mlbench.datasets.builtin import mnist
from mlbench.figures.drawing import regions
from mlbench.figures.drawing.disc import Disc


def owner(points, n_classes, centre):
    """The class whose region holds each point, worked out afresh; -1 outside the disc."""
    clockwise = (90 - np.degrees(np.angle(points))) % 360
    wedge = np.round(clockwise / (360 / (n_classes - 1))).astype(int) % (n_classes - 1)
    ring = np.where(abs(points) <= 1, (centre + 1 + wedge) % n_classes, -1)
    return np.where(abs(points) < regions.CORE, centre, ring)


@pytest.fixture(scope="module")
def digits():
    return Disc.of(mnist(), seed=0)


@pytest.mark.parametrize("centre", [0, 1, 5, 9])
def test_digits_keep_to_their_regions_and_end_far_below_random_stress(digits, centre):
    steps = digits.steps(centre)
    assert np.bincount(digits.members).tolist() == [100] * 10
    assert len(np.unique(steps[0])) == 10
    assert len(np.unique(steps[-1])) > 990
    for points in steps:
        assert (owner(points, 10, centre) == digits.members).all()
    scattered = regions.scatter(digits.view(centre)[digits.members], np.random.default_rng(centre))
    assert (owner(scattered, 10, centre) == digits.members).all()
    assert regions.stress(steps[-1], digits.lengths) < 0.75 * regions.stress(scattered, digits.lengths)


def test_places_within_a_region_follow_the_data(digits):
    points = digits.steps(0)[-1]
    rng = np.random.default_rng(0)
    swapped = np.concatenate([rng.permutation(points[digits.members == k]) for k in range(10)])
    assert regions.stress(points, digits.lengths) < 0.93 * regions.stress(swapped, digits.lengths)


def test_stress_is_its_definition():
    rng = np.random.default_rng(0)
    plane, target = rng.random((30, 2)), pdist(rng.random((30, 5)))
    expected = ((pdist(plane) - target) ** 2).sum() / (target**2).sum()
    assert regions.stress(plane @ [1, 1j], squareform(target)) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3, 7, 26])
def test_any_point_is_put_back_in_its_own_region_and_no_further(n_classes):
    rng = np.random.default_rng(n_classes)
    members = rng.integers(n_classes, size=2000)
    homes = regions.view(n_classes, 1)[members]
    strays = rng.normal(size=(2000, 2)) @ [1, 1j]
    placed = homes.nearest(strays)
    assert (owner(placed, n_classes, 1) == members).all()
    for _ in range(20):
        other = homes.nearest(regions.scatter(homes, rng))
        assert (abs(placed - strays) <= abs(other - strays) + 1e-9).all()


@pytest.mark.parametrize("centre", [0, 4])
def test_the_drawn_borders_hold_their_own_class_and_all_meet_the_centre(digits, centre):
    scene = digits.scene(centre, digits.steps(centre)[-1])
    for k, outline in enumerate(scene.outlines):
        inside = Path(np.c_[outline.real, outline.imag]).contains_points(
            np.c_[scene.points.real, scene.points.imag]
        )
        assert (inside == (digits.members == k)).all()
        assert np.isclose(abs(outline), regions.CORE).sum() > 10


def test_equal_rows_do_not_break_the_springs():
    homes = regions.view(3, 0)[np.array([0, 0, 1, 2])]
    *_, points = regions.relax(homes, regions.rest_lengths(np.zeros((4, 4))))
    assert owner(points, 3, 0).tolist() == [0, 0, 1, 2]
