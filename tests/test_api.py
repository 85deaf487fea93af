"""``mlbench.run``."""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_iris
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import mlbench
from mlbench.config.arguments import plan_call
from mlbench.config.compose import composing
from mlbench.results.model_file import load_model

CLASS = """
from sklearn.neighbors import KNeighborsClassifier

class Mine(KNeighborsClassifier):
    def predict(self, X):
        return super().predict(X * SCALE)
"""


@pytest.fixture
def frame():
    iris = load_iris(as_frame=True)
    return iris.data.assign(species=iris.target_names[iris.target])


def cases(*arguments, **named):
    with composing() as composer:
        return [job.case for job in plan_call(composer, *arguments, **named).jobs]


def test_a_frame_arrays_and_a_file_give_the_command_lines_result(cli, in_process, frame, records):
    frame.insert(0, "id", range(150))
    frame.to_csv("iris.csv", index=False)
    cli("run", "model=svm", "dataset=file", "dataset.path=iris.csv", "dataset.target=species")
    header = next(csv.reader(cli("report", "--format", "csv")[1].splitlines()))
    arrays = frame.iloc[:, 1:5].to_numpy(), frame["species"].to_numpy()
    for dataset, target in [(frame, "species"), (Path("iris.csv"), "species"), (arrays, None)]:
        results = mlbench.run("svm", dataset, target)
        assert results.records[0].confusion == records()[0].confusion
        assert list(results.table().columns) == header


def test_nothing_stays_on_disk_and_the_results_still_work(cli, in_process, frame, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    results = mlbench.run(["baseline", "tree"], frame, "species", {"dataset.folds": 2, "seed": [0, 1]})
    assert not list(tmp_path.iterdir()) and len(results.records) == 8
    table = results.table().set_index("model")
    assert table.runs.tolist() == [4, 4] and table.p_against_best["baseline"] < 0.001
    assert results.ranking().model.tolist() == ["tree", "baseline"]
    assert "tree" in results.verdict and "<table" in results._repr_html_() and "tree" in repr(results)


def test_objects_of_one_class_get_their_own_rows(in_process, frame):
    def scaled(by):
        return make_pipeline(FunctionTransformer(lambda X: X * by), KNeighborsClassifier())

    models = [KNeighborsClassifier(1), KNeighborsClassifier(99), scaled(1), scaled(0)]
    results = mlbench.run(models, frame, "species")
    assert [record.accuracy > 0.85 for record in results.records] == [True, False, True, False]
    assert len(results.table()) == 4 and not hasattr(models[0], "classes_")


def test_overrides_reach_an_object_and_leave_it_unchanged():
    model = KNeighborsClassifier(weights="distance")
    found = cases(model, "iris", overrides={"model.n_neighbors": np.array([1, 2])})
    built = [case.model.payload.load() for case in found]
    assert [(each.n_neighbors, each.weights) for each in built] == [(1, "distance"), (2, "distance")]
    assert model.n_neighbors == 5


def test_an_object_of_a_built_in_class_has_its_traits():
    [case] = cases(mlbench.FuzzyARTMAP(rho=0.5), "iris")
    assert (case.meta.online, case.meta.scaling, case.meta.grid) == (True, "none", {})


def test_a_list_sweeps_unless_the_key_takes_one(frame):
    def count(overrides, model="tree"):
        return len(cases(model, frame, "species", overrides))

    assert count({"seed": range(3), "hardware": ["auto", "single"]}) == 6
    assert count({"dataset.drop": ["a, b", "${c}"]}) == 1 and count({"dataset.drop": [["a"], ["b"]]}) == 2
    assert count({"protocol": "few_shot", "protocol.shots": [1, 2]}) == 1
    assert count({"model.hidden_layer_sizes": [4, 4]}, MLPClassifier()) == 1
    assert cases("tree", frame, "a='b'", {"dataset.drop": ["${c}"]})[0].dataset.params["drop"] == ["${c}"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "svn"}, "Did you mean svm?"),
        ({"model": KNeighborsClassifier}, "not a class"),
        ({"model": 3}, "has no fit"),
        ({"model": []}, "empty list"),
        ({"model": KNeighborsClassifier(0)}, "n_neighbors"),
        ({"model": KNeighborsClassifier(), "overrides": {"model.weigths": 1}}, "Did you mean model.weights?"),
        ({"dataset": "irs", "target": None}, "Did you mean iris?"),
        ({"dataset": np.zeros((9, 2))}, "(X, y)"),
        ({"target": "specie"}, "species"),
        ({"overrides": {"metric": "rocauc"}}, "Did you mean roc_auc?"),
        ({"overrides": {"model": "svm"}}, "given twice"),
        ({"overrides": {"save_model": True}}, "results_dir"),
        ({"overrides": ["seed=1"]}, "dictionary"),
    ],
)
def test_bad_input_raises(in_process, frame, arguments, message):
    with pytest.raises(mlbench.UserError) as refusal:
        mlbench.run(**{"model": "tree", "dataset": frame, "target": "species"} | arguments)
    assert message in str(refusal.value)


def test_refit_over_folds_saves_one_model(cli, in_process, frame):
    mlbench.run("bayes", frame, "species", {"refit": True, "dataset.folds": 3}, "kept")
    assert (
        len(list(Path("kept/runs").iterdir())) == 3 and len(list(Path().glob("kept/runs/*/*.mlbench"))) == 1
    )


def test_an_objects_version_follows_its_code_and_not_its_place():
    def fingerprint(source, neighbors=5):
        names = {"__name__": "__main__"}
        exec(source, names)
        payload = cases(names["Mine"](neighbors), "iris")[0].model.payload
        return payload.code, payload.digest

    first = fingerprint(f"SCALE = 1\n{CLASS}")
    assert fingerprint(f"\n\nSCALE = 1\n{CLASS}") == first
    assert fingerprint(f"SCALE = 2\n{CLASS}")[0] != first[0]
    assert fingerprint(f"SCALE = 1\n{CLASS.replace('*', '/')}")[0] != first[0]
    code, digest = fingerprint(f"SCALE = 1\n{CLASS}", neighbors=3)
    assert code == first[0] and digest != first[1]


def test_a_script_needs_no_main_guard(tmp_path):
    script = f"import mlbench\nSCALE = 1\n{CLASS}\nprint(mlbench.run(Mine(), 'iris').records[0].status)"
    (tmp_path / "script.py").write_text(script)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("ok\n", "")


def test_a_notebook_shows_its_own_class_in_a_table(tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    pytest.importorskip("ipykernel")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    cells = f"import mlbench\nSCALE = 1\n{CLASS}", "mlbench.run([Mine(1), 'baseline'], 'iris')"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    nbclient.execute(notebook, cwd=tmp_path, startup_timeout=240)
    [shown] = notebook.cells[1].outputs
    assert "<table" in shown.data["text/html"] and "Mine" in shown.data["text/html"]
    assert "failed" not in shown.data["text/plain"]


def test_a_column_transformer_gets_the_users_own_columns(cli, in_process, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "site": rng.choice(["wood", "marsh", "coast"], 120),
            "mass": rng.normal(50, 5, 120),
            "ringed": rng.random(120) < 0.5,
            "size": pd.Categorical(rng.choice(["small", "large"], 120)),
            "note": [" ".join(rng.choice(["sang", "flew", "fed", "hid"], 6)) for _ in range(120)],
        }
    )
    y = np.where(frame.mass + 4 * frame.ringed + 4 * (frame.site == "wood") > 53, "adult", "young")
    columns = make_column_transformer(
        (OneHotEncoder(), ["site"]),
        (StandardScaler(), ["mass", "ringed"]),
        (OneHotEncoder(), make_column_selector(dtype_include="category")),
        (TfidfVectorizer(), "note"),
    )
    own = make_pipeline(columns, LogisticRegression())
    frame[100:].assign(age=y[100:]).to_csv("test.csv", index=False)
    settings = {"dataset.test_path": "test.csv", "save_model": True}
    (record,) = mlbench.run(own, frame[:100].assign(age=y[:100]), "age", settings, tmp_path).records
    assert record.status == "ok", record.error
    loaded, _ = load_model(next(tmp_path.glob("runs/*/model.mlbench")))
    expected = own.fit(frame[:100], y[:100]).predict_proba(frame[100:])
    np.testing.assert_allclose(loaded.predict_proba(frame[100:]), expected, atol=1e-9)


def test_a_vectorizer_gets_the_texts(cli, in_process):
    birds = ["wren", "robin"] * 30
    texts = [f"we saw a {bird} on walk {i}" for i, bird in enumerate(birds)]
    (record,) = mlbench.run(make_pipeline(TfidfVectorizer(), LogisticRegression()), (texts, birds)).records
    assert record.accuracy == 1, record.error
