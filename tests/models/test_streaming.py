"""StreamingARTMAP: against a plain implementation, and on the faults of real streams."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from mlbench import StreamingARTMAP, _core
from mlbench.models import progress
from tests.models.plain_streaming import PlainStreaming


def drifting(n=900, width=4, seed=0, noise=0.05):
    """Three classes that swap places halfway. Only the first two features matter."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, width))
    y = (np.digitize(X[:, :2].sum(axis=1), [-0.6, 0.6]) + (np.arange(n) >= n // 2)) % 3
    return X, np.where(random.random(n) < noise, random.integers(3, size=n), y)


def accuracy(X, y, last):
    return np.mean((StreamingARTMAP().test_then_train(X, y) == y)[-last:])


def assert_same_state(a, b):
    np.testing.assert_equal(a.__getstate__(), b.__getstate__())


@pytest.mark.parametrize(("max_categories", "width"), [(2, 2), (20, 3), (90, 5), (300, 9)])
def test_it_follows_the_plain_implementation(max_categories, width):
    X, y = drifting(500, width, seed=width)
    X[:150, -1], X[300, 0] = 3.0, 1e4  # a column that starts constant, and an outlier
    plain = PlainStreaming(width, 3, max_categories)
    expected = [plain.step(x, label) for x, label in zip(X, y, strict=True)]
    model = StreamingARTMAP(max_categories)
    assert model.test_then_train(X, y, return_proba=True)[1] == pytest.approx(np.array(expected), abs=1e-5)
    assert model.centres_ == pytest.approx(np.vstack([plain.short.centres, plain.long.centres]), abs=1e-5)


@pytest.mark.parametrize("lag", [0, 7])
def test_a_batch_equals_calls_row_by_row(lag):
    X, codes = drifting(400)
    y = np.array(["m", "z", "k"])[codes]
    y[250::9] = "a"  # a late class, which sorts first
    single, labels, shares = StreamingARTMAP(64).partial_fit(X[:1], y[:1]), [], []
    for i in range(1, 400 - lag):
        labels.append(single.predict(X[[i + lag]])[0])
        shares.append(dict(zip(single.classes_, single.predict_proba(X[[i + lag]])[0], strict=True)))
        single.partial_fit(X[[i]], y[[i]])
    model = StreamingARTMAP(64)
    predicted, probabilities = model.test_then_train(
        X[: 400 - lag], y[: 400 - lag], X_test=X[lag:] if lag else None, return_proba=True
    )
    assert predicted.tolist() == ["", *labels]
    assert probabilities[1:].tolist() == [[row.get(label, 0) for label in model.classes_] for row in shares]
    assert_same_state(model, single)


def test_every_instruction_set_gives_the_same_bits():
    X, y = drifting(1500, 11)
    chosen, results = _core.simd(), []
    try:
        for level in _core.simd_levels():
            _core.use_simd(level)
            results.append(StreamingARTMAP(333).test_then_train(X, y, return_proba=True)[1].tobytes())
    finally:
        _core.use_simd(chosen)
    assert len(set(results)) == 1


@pytest.mark.parametrize("cut", [1, 50, 777])
def test_it_goes_on_identically_after_a_pickle(cut):
    X, y = drifting()
    model = StreamingARTMAP(100).fit(X[:cut], y[:cut])
    copy = pickle.loads(pickle.dumps(model))
    copy.check_state()
    np.testing.assert_equal(*(m.test_then_train(X[cut:], y[cut:], return_proba=True) for m in (model, copy)))
    assert_same_state(model, copy)


def test_each_damaged_field_is_refused():
    state = StreamingARTMAP(40).fit(*drifting(100)).__getstate__()
    for name, values in state["arrays"].items():
        for damaged in (values[1:], np.full_like(values, np.nan), np.full_like(values, 1e200), None):
            with pytest.raises(ValueError, match=r"missing|range|shape"):
                StreamingARTMAP().__setstate__(state | {"arrays": state["arrays"] | {name: damaged}})
    with pytest.raises(ValueError, match="class is out of range"):
        StreamingARTMAP().__setstate__(state | {"classes_": np.arange(2)})


def test_its_size_is_bounded():
    X, y = drifting(4000, noise=0.5)
    model = StreamingARTMAP(50).fit(X[:400], y[:400])
    size = len(pickle.dumps(model))
    assert len(pickle.dumps(model.partial_fit(X, y))) == size
    assert (model.n_categories_, model.n_samples_seen_) == (50, 4400)


def test_it_forgets_what_is_contradicted_and_keeps_what_is_not():
    X = np.random.default_rng(0).random((5000, 2))
    y = (X[:, 0] > 0.5).astype(int)
    X[:300] += 5  # a region that is never seen again
    y[2000:] = 1 - y[2000:]
    model = StreamingARTMAP(400).fit(X, y)
    assert model.score(X[:300], y[:300]) > 0.8
    near = model.centres_[:, 0] < 2
    assert np.mean(model.category_labels_[near] == (model.centres_[near, 0] <= 0.5)) > 0.9


def test_units_constant_columns_and_outliers_do_not_matter():
    X, y = drifting(4000, noise=0)
    plain = StreamingARTMAP().test_then_train(X, y)
    assert np.array_equal(StreamingARTMAP().test_then_train(np.insert(X, 1, 7.0, axis=1), y), plain)
    assert accuracy(X * [1e-9, 1e6, 1e12, 1] + [0, 1e12, 0, 0], y, 1000) > 0.93
    X[::97, 0], X[1, 1] = 1e30, -1e90
    assert accuracy(X, y, 1000) > 0.92


def test_it_finds_the_features_that_matter():
    assert accuracy(*drifting(8000, width=30, noise=0), last=2000) > 0.9


def test_probabilities_match_noisy_labels():
    X, y = drifting(6000, noise=0.1)
    predicted, probabilities = StreamingARTMAP().test_then_train(X, y, return_proba=True)
    assert probabilities[1:].sum(axis=1) == pytest.approx(1)
    assert probabilities[-2000:].max(axis=1).mean() == pytest.approx(
        (predicted == y)[-2000:].mean(), abs=0.04
    )


def test_an_explanation_holds_the_whole_vote():
    X, y = drifting()
    model = StreamingARTMAP(200).fit(X[:800], y[:800])
    for explanation, label in zip(model.explain(X[800:]), model.predict(X[800:]), strict=True):
        voters = explanation.neighbors
        votes = np.bincount([voter.label for voter in voters], [voter.weight for voter in voters])
        assert votes.argmax() == label == explanation.label == explanation.winner.label
        assert votes.sum() == pytest.approx(1)
        assert all(y[799 - voter.age] == voter.label and voter.rows == (799 - voter.age,) for voter in voters)
        if explanation.rival:
            gap = explanation.rival.value - explanation.winner.value
            assert explanation.contributions.sum() == pytest.approx(gap)


def test_bad_input_changes_nothing():
    X, y = drifting(50)
    model, before = StreamingARTMAP().fit(X, y), StreamingARTMAP().fit(X, y)
    for call, message in [
        (lambda: model.partial_fit(X * np.nan, y + 5), "NaN"),
        (lambda: model.fit(X * 1e200, y), "1e"),
        (lambda: model.partial_fit(X[:, :2], y), "features"),
        (lambda: model.partial_fit(X, y.astype(str)), "all text or all numbers"),
        (lambda: model.test_then_train(X, y + 5, X_test=X[:3]), "X_test has 3 rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
        assert_same_state(model, before)
    with pytest.raises(ValueError, match="only fit can change it"):
        model.set_params(max_categories=9).partial_fit(X, y)
    with pytest.raises(ValueError, match="max_categories must be"):
        StreamingARTMAP(1).fit(X, y)


def test_it_takes_frames_and_bytes():
    X, y = drifting(200)
    X = (X * 20 + 128).astype(np.uint8)
    frame, labels = pd.DataFrame(X.astype(float)).add_prefix("x"), pd.Series(y).astype(str)
    expected = StreamingARTMAP().test_then_train(X, y)[1:].astype(str).tolist()
    assert StreamingARTMAP().test_then_train(frame, labels).tolist() == ["", *expected]


def test_an_interrupted_model_has_learned_whole_rows():
    X, y = drifting(200_000)
    model = StreamingARTMAP().fit(X[:10], y[:10])

    def stop(fraction):
        raise KeyboardInterrupt

    with progress.listen(stop), pytest.raises(KeyboardInterrupt):
        model.partial_fit(X[10:], y[10:])
    done = model.n_samples_seen_
    assert 10 < done < len(y)
    assert_same_state(model, StreamingARTMAP().fit(X[:done], y[:done]))


def test_threads_share_a_model():
    X, y = drifting(600)
    y = y - np.arange(600) // 20  # new classes keep arriving, each before the others in order
    model = StreamingARTMAP(64).fit(X[:10], y[:10])

    def teach():
        for first in range(10, 600, 5):
            model.partial_fit(X[first : first + 5], y[first : first + 5])

    def ask():
        for _ in range(60):
            assert model.predict_proba(X[:20]).sum() == pytest.approx(20)
            pickle.loads(pickle.dumps(model)).explain(X[:1])

    with ThreadPoolExecutor(3) as pool:
        for task in [pool.submit(work) for work in (ask, teach, ask)]:
            task.result()
    assert_same_state(model, StreamingARTMAP(64).fit(X, y))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_accepts_it():
    check_estimator(StreamingARTMAP())
