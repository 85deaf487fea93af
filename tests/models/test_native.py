"""The core among threads, signals and processes, and against damaged state."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mlbench import FuzzyARTMAP, NearestNeighbor, _core
from mlbench.models import progress
from mlbench.models.artmap.voting import VotingARTMAP
from tests.models.native_cases import as_bytes, clustered

X, y = clustered(0, 2000, 40)


@pytest.fixture(scope="module")
def endless():
    """Noise, on which a fit of many epochs would take days."""
    rng = np.random.default_rng(0)
    return rng.integers(256, size=(20000, 400), dtype=np.uint8), rng.integers(2, size=20000)


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_fit_and_keeps_the_earlier_model(endless, threads):
    model = FuzzyARTMAP(bounds=(0, 255), n_jobs=threads).fit(as_bytes(X), y)
    expected = model.predict(as_bytes(X))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell job starts with it ignored
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        model.set_params(epochs=10**5).fit(*endless)
    assert_array_equal(model.predict(as_bytes(X)), expected)


def test_an_interrupted_partial_fit_has_learned_the_rows_before_it(endless):
    def stop(done):
        raise KeyboardInterrupt

    model = FuzzyARTMAP(bounds=(0, 255), metric="mean").fit(endless[0][:9], endless[1][:9])
    with progress.listen(stop), pytest.raises(KeyboardInterrupt):
        model.partial_fit(endless[0][9:], endless[1][9:])
    seen = len(model.row_categories_)
    assert seen == model.n_categories_ < 20000
    assert_array_equal(model.predict(endless[0][seen - 9 : seen]), endless[1][seen - 9 : seen])


@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
def test_a_forked_child_goes_on_with_the_model():
    model = FuzzyARTMAP(n_jobs=2).fit(X[:1000], y[:1000])
    expected = pickle.loads(pickle.dumps(model)).partial_fit(X[1000:], y[1000:]).predict(X)
    if (child := os.fork()) == 0:
        try:
            signal.alarm(60)
            os._exit(int((model.partial_fit(X[1000:], y[1000:]).predict(X) != expected).any()))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("model", [FuzzyARTMAP(1, n_jobs=3), NearestNeighbor(n_jobs=3)])
def test_threads_predict_while_another_learns(model):
    def learn():
        for start in range(500, 2000, 300):
            model.partial_fit(X[start : start + 300], y[start : start + 300])
            time.sleep(0.001)

    model.fit(X[:500], y[:500])
    with ThreadPoolExecutor(4) as pool:
        learning = pool.submit(learn)
        for predicted in pool.map(model.predict, [X[:500]] * 12):
            assert_array_equal(predicted, y[:500])
        learning.result()
    assert_array_equal(model.predict(X), y)


@pytest.fixture
def frequent_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


@pytest.mark.parametrize("model", [FuzzyARTMAP(1), NearestNeighbor(), VotingARTMAP(2, rho=1)], ids=repr)
@pytest.mark.parametrize(
    "labels_of",
    [
        lambda model, rows: model.predict(rows),
        lambda model, rows: [each.label for each in model.explain(rows)],
        lambda model, rows: checked_copy(model).predict(rows),
    ],
    ids=["predict", "explain", "pickle"],
)
def test_threads_read_while_another_teaches_new_classes(model, labels_of, frequent_switches):
    def teach():
        for row in range(20, 170):  # each class sorts first, so that it renumbers all the others
            model.partial_fit(X[row : row + 1], [-row])
            if row % 50 == 0:
                model.fit(X[:20], y[:20])

    def read():
        while not teaching.done():
            assert_array_equal(labels_of(model, X[:20]), y[:20])

    model.fit(X[:20], y[:20])
    with ThreadPoolExecutor(3) as pool:
        teaching = pool.submit(teach)
        for task in (pool.submit(read), pool.submit(read), teaching):
            task.result()


def checked_copy(model):
    copy = pickle.loads(pickle.dumps(model))
    copy.check_state()
    return copy


def test_kernels_that_the_cpu_lacks_are_refused():
    with pytest.raises(ValueError, match="no 'mmx' kernels; it runs scalar"):
        _core.use_simd("mmx")


def test_the_classifiers_need_neither_hydra_nor_torch_and_obey_mlbench_simd():
    code = (
        "import sys; from mlbench import *; "
        "print(FuzzyARTMAP().fit([[0], [1]], [0, 1]).simd_, {'hydra', 'torch'} & set(sys.modules))"
    )
    said = subprocess.check_output([sys.executable, "-c", code], env={**os.environ, "MLBENCH_SIMD": "scalar"})
    assert said.split() == [b"scalar", b"set()"]


@pytest.mark.parametrize("model", [FuzzyARTMAP(metric="mean"), NearestNeighbor()])
@pytest.mark.parametrize(
    "damage",
    [lambda a: a[:-1], lambda a: a[None], lambda a: a * np.nan, lambda a: a.astype(str), lambda a: None],
)
def test_damaged_arrays_are_refused(model, damage):
    state = model.fit(X[:50], y[:50]).__getstate__()
    for name in state["arrays"].keys() - {"row_categories"}:
        with pytest.raises(ValueError, match=r"missing|shape|out of range"):
            type(model)().__setstate__(
                {**state, "arrays": {**state["arrays"], name: damage(state["arrays"][name])}}
            )


@pytest.mark.parametrize("name", ["labels", "row_categories", "counts", "upper"])
def test_values_out_of_range_are_refused(name):
    state = FuzzyARTMAP(metric="mean").fit(X[:50], y[:50]).__getstate__()
    state["arrays"][name][0] = -1
    with pytest.raises(ValueError, match=r"out of range|lower corner above"):
        FuzzyARTMAP().__setstate__(state)
