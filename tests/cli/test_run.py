"""``mlbench run`` with its cases inside the test's process."""

import csv
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
import yaml
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mlbench.config.compose import compose_case
from mlbench.datasets.load import load
from mlbench.results.store import Store
from mlbench.runner import provenance

pytestmark = pytest.mark.usefixtures("in_process")


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def test_a_record_agrees_with_scikit_learn_used_directly(cli, toys, records):
    assert cli("run", *toys, "model=knn", "seed=3", "train_accuracy=true")[0] == 0
    [record] = records()
    data = load(compose_case(["dataset=iris"])[0].dataset, seed=3)
    direct = make_pipeline(StandardScaler(), KNeighborsClassifier(3)).fit(data.X_train, data.y_train)
    assert record.accuracy == direct.score(data.X_test, data.y_test)
    assert record.train_accuracy == direct.score(data.X_train, data.y_train)
    assert list(Store("results").predictions(record.id).predicted) == list(direct.predict(data.X_test))
    assert record.params == {"n_neighbors": 3, "weights": "uniform"}
    assert (record.online, record.explainable, record.parameters, record.epochs) == (None,) * 4
    assert (record.device, record.n_train, record.n_test) == ("cpu", len(data.y_train), len(data.y_test))
    assert record.model_bytes > data.X_train.nbytes
    assert min(record.train_seconds, record.test_seconds, record.latency_ms, record.peak_memory_mb) > 0
    assert {"python", "numpy", "scikit-learn", "mlbench"} <= set(record.environment["versions"])
    config = yaml.safe_load(Path("results", "runs", record.id, "config.yaml").read_text())
    assert (config["seed"], config["model"]["n_neighbors"]) == (3, 3)


def test_flags_work_in_any_position(cli, toys, records):
    assert cli(*toys[:2], "run", "model=toy", "-m", "dataset=iris", "seed=0,1")[0] == 0
    assert cli("-m", "run", "model=toy", *toys[:2], "dataset=iris", "seed=0,1")[0] == 0
    assert [record.details["seed"] for record in records()] == [0, 1, 0, 1]


def test_a_failed_case_is_a_row_and_the_sweep_goes_on(cli, toys, records):
    status, out, _ = cli("run", "-m", *toys, "model.act=fail,exhaust,null")
    assert status == 1 and "the toy broke" in out
    assert [record.status for record in records()] == ["failed", "failed", "ok"]
    assert "out of memory" in records()[1].error


def test_a_skipped_case_is_no_failure(cli, toys, records):
    assert cli("run", *toys, "features=gradient")[0] == 0
    assert records()[0].status == "skipped" and "image" in records()[0].error


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model=svm model.C=1,abc", "C must be"),
        ("model=svm model.C=1,-1", "C must be"),
        ("model=svm model.gamma=scael", "Did you mean scale?"),
        ("model=knn model.n_neighbors=1,0", "n_neighbors"),
        ("model=knn model.weights=distanse", "Did you mean distance?"),
        ("model=knn +model.leaf_sise=3", "Did you mean leaf_size?"),
        (
            "model=knn model._target_=sklearn.neighbors.KNeighborClassifier",
            "Did you mean KNeighborsClassifier?",
        ),
        ("model=knn model._target_=nowhere.Model", "No module named 'nowhere'"),
        ("model=amnesiac model._target_=sklearn.preprocessing.StandardScaler", "no fit and predict"),
        ("model=svm tune=true model.meta.grid.C=[1,-1]", "C must be"),
        ("model=toy,svm model.C=1", "model=svm"),
        ("dataset.train_size=50,abc", "train_size"),
        ("dataset.folds=1", "folds"),
        ("protocol=few_shot protocol.shots=[1,0]", "shots"),
        ("protocol=few_shot protocol.shots=[]", "shots"),
        ("dataset=file dataset.path=absent.csv", "absent.csv"),
        ("hydra/launcher=jobilb", "Did you mean joblib?"),
        ("hydra.run.dir=x", "hydra/launcher"),
    ],
)
def test_a_bad_value_is_refused_before_any_work(cli, toys, arguments, message):
    status, out, err = cli("run", "-m", *toys, *arguments.split())
    assert (status, out) == (2, "") and message in err and err.count("\n") == 1
    assert not list(Path().iterdir())


def test_a_sweep_needs_its_flag(cli, toys):
    status, _, err = cli("run", *toys, "seed=0,1")
    assert status == 2 and "-m" in err


def test_results_dir_cannot_be_a_file(cli, toys):
    write("results", "mine")
    status, _, err = cli("run", *toys)
    assert status == 2 and "is a file" in err and Path("results").read_text() == "mine"


def test_cfg_prints_the_settings_and_runs_nothing(cli):
    status, out, _ = cli("run", "--cfg", "job", "dataset=circle_in_square")
    assert status == 0 and yaml.safe_load(out)["model"]["rho"] == 0.95
    assert not list(Path().iterdir())


def test_folds_cover_each_row_once(cli, toys, records):
    assert cli("run", *toys, "dataset.folds=3")[0] == 0
    assert [record.fold for record in records()] == [0, 1, 2]
    ids = np.concatenate([Store("results").predictions(record.id).ids for record in records()])
    assert len(ids) == len(set(ids)) == 150


def table(name, rows=40):
    write(name, "size,kind\n" + "".join(f"{i % 2 + i / 100},{'ab'[i % 2]}\n" for i in range(rows)))
    return ["dataset=file", f"dataset.path={name}", "dataset.target=kind"]


def test_what_was_read_is_said_once(cli, toys):
    status, _, err = cli("run", "-m", *toys, *table("my birds (é),1.csv"), "seed=0,1")
    assert status == 0 and err.count("Read my birds") == 1


def test_a_wrong_target_is_refused_with_the_columns(cli, toys, records):
    status, _, err = cli("run", "-m", *toys, *table("a.csv"), "dataset.target=knd", "seed=0,1")
    assert status == 2 and "size" in err and not records()


def test_resume_runs_only_missing_and_failed_cases(cli, toys, records):
    sweep = ["run", "-m", *toys, "model.marks=mended", "model.act=null,fail_until_marked", "resume=true"]
    assert cli(*sweep)[0] == 1
    write("mended", "")
    assert cli(*sweep, "seed=0,1", "timeout=99")[0] == 0
    assert [(r.params["act"] is None, r.seed) for r in records()[2:]] == [(True, 1), (False, 0), (False, 1)]
    assert cli(*sweep, "train_accuracy=true")[0] == 0
    assert len(records()) == 7


def test_resume_goes_by_content_and_loads_no_data(cli, toys, records, monkeypatch):
    assert cli("run", *toys, *table("a.csv"), "resume=true")[0] == 0
    assert cli("run", *toys, *table("a.csv", 42), "resume=true")[0] == 0
    monkeypatch.setattr("mlbench.runner.supervisor.Supervisor.check", None)
    status, out, _ = cli("run", *toys, *table("moved.csv"), "resume=true")
    assert status == 0 and "toy" in out and len(records()) == 2


def test_resume_runs_again_after_our_code_or_the_users_has_changed(cli, toys, records, monkeypatch):
    shutil.copytree(toys[1], "my")
    monkeypatch.delitem(sys.modules, "toy_models", raising=False)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry != toys[1]])
    run = ["run", "--config-dir", "my", *toys[2:], "resume=true"]
    cli(*run), cli(*run)
    assert len(records()) == 1
    write("my/toy_models.py", Path("my/toy_models.py").read_text() + "\n# changed\n")
    cli(*run)
    assert len(records()) == 2
    monkeypatch.setattr("mlbench.runner.provenance.code_version", lambda: "next")
    cli(*run)
    assert len(records()) == 3
    del sys.modules["toy_models"]


def test_a_checkpoint_is_used_only_on_resume_and_gives_no_training_time(cli, toys, records):
    run = ["run", *toys, "model=resumable"]
    assert [cli(*run)[0], cli(*run)[0], cli(*run, "resume=true")[0]] == [1, 1, 0]
    assert records()[-1].train_seconds is None and records()[-1].details["resumed_from_checkpoint"]
    assert not list(Path("results/checkpoints").iterdir())


def test_a_users_file_may_not_take_a_built_in_name(cli):
    write("my/model/svm.yaml", "_target_: sklearn.svm.LinearSVC\n")
    status, _, err = cli("run", "--config-dir", "my", "model=svm", "dataset=iris")
    assert status == 2 and "rename" in err
    assert cli("run", "--config-dir", "my", "model=bayes", "dataset=iris")[0] == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("C: 1\n", "_target_"),
        ("", "_target_"),
        ("- a\n", "mlbench:"),
        ("_target_: [\n", "mine.yaml"),
        ("_target_: sklearn.svm.SVC\nmeta: {onlin: true}\n", "Did you mean online?"),
        ("_target_: sklearn.svm.SVC\nmeta: {grid: {C: 1}}\n", "grid"),
        ("_target_: sklearn.svm.SVC\nC: ???\n", "model.C"),
    ],
)
def test_a_faulty_model_file_is_named(cli, text, message):
    write("my/model/mine.yaml", text)
    status, _, err = cli("run", "--config-dir", "my", "model=mine", "dataset=iris")
    assert status == 2 and message in err


def test_a_model_file_may_nest_targets_or_extend_a_built_in(cli, records):
    nested = "_target_: sklearn.ensemble.BaggingClassifier\nestimator: {_target_: sklearn.svm.SVC}\n"
    write("my é (1)/model/bag.yaml", nested)
    write("my é (1)/model/soft.yaml", "defaults: [svm, _self_]\nC: 0.5\n")
    assert (
        cli("run", "-m", "--config-dir", "my é (1)", "model=bag,soft", "dataset=iris", "hardware=single")[0]
        == 0
    )
    assert records()[0].accuracy > 0.8 and records()[1].params["C"] == 0.5


def test_a_users_model_gets_pixels_as_floats_unless_it_asks_for_them_raw(cli, toys, records):
    mnist = ["dataset=mnist", "dataset.train_size=50", "dataset.test_size=20"]
    cli("run", *toys, *mnist)
    cli("run", *toys, *mnist, "+model.meta.scaling=none")
    cli("run", *toys, *mnist, "features=gradient")
    plain, raw, gradient = (record.details for record in records())
    assert (plain["largest"], raw["largest"], raw["dtype"]) == (1, 255, "uint8")
    assert gradient["largest"] <= 1 and gradient["width"] != 784 and records()[2].features == "gradient"


@pytest.mark.parametrize(("asked", "given"), [("null", None), ("-1", 3), ("8", 3), ("2", 2), ("-2", 2)])
def test_a_config_cannot_exceed_the_thread_limit(cli, toys, records, asked, given):
    cli("run", *toys, "hardware.threads=3", f"+model.n_jobs={asked}")
    assert (records()[0].threads, records()[0].details["n_jobs"]) == (3, given)


@pytest.fixture
def without_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "torch.cuda", raising=False)
    monkeypatch.delitem(sys.modules, "mlbench.models.mlp", raising=False)
    monkeypatch.delattr("mlbench.models.mlp", raising=False)


def test_without_torch_the_extra_is_named(cli, records, without_torch):
    for arguments in (["model=mlp"], ["model=bayes", "hardware=cuda"]):
        status, _, err = cli("run", *arguments, "dataset=iris")
        assert status == 2 and "[torch]" in err
    assert cli("run", "experiment=circle_in_square", "model=mlp", "seed=0")[0] == 0
    assert [(record.status, "[torch]" in record.error) for record in records()] == [("skipped", True)]


def test_cuda_is_refused_without_a_gpu_and_waited_for_with_one(cli, toys, records, monkeypatch):
    waits = []
    cuda = SimpleNamespace(
        is_available=lambda: False, synchronize=lambda: waits.append(1), get_device_name=lambda: "mock"
    )
    nothing = dict.fromkeys(["set_num_threads", "manual_seed", "zeros"], lambda *args, **kwargs: None)
    torch = SimpleNamespace(cuda=cuda, Tensor=type("Tensor", (), {}), **nothing)
    for name, module in {"torch": torch, "torch.cuda": cuda, "torch._dynamo": torch}.items():
        monkeypatch.setitem(sys.modules, name, module)
    for name in ("nn", "optim", "zeros"):
        setattr(torch, name, MagicMock())
    monkeypatch.setattr("mlbench.runner.checks.resolve", lambda name: sys.modules.get(name))
    status, _, err = cli("run", *toys, "hardware=cuda")
    assert status == 2 and "GPU" in err and not records()
    cuda.is_available = cuda.is_initialized = lambda: True
    assert cli("run", "-m", *toys, "model=toy,knn", "hardware=cuda")[0] == 0
    assert [record.device for record in records()] == ["cuda", "cpu"]
    assert len(waits) >= 8  # before and after each fit and each predict


@pytest.mark.parametrize(
    ("sweep", "labels"),
    [
        ("model.meta.scaling=none,range", ["meta.scaling=none", "meta.scaling=range"]),
        ("tune=true model.meta.grid.C=[1],[2]", ['meta.grid={"C":[1]', 'meta.grid={"C":[2]']),
        ("hardware.simd=auto,scalar", ["hardware=auto", "hardware=auto simd=scalar"]),
    ],
)
def test_every_case_of_a_sweep_has_its_own_row(cli, sweep, labels):
    assert cli("run", "-m", "model=svm", "dataset=iris", *sweep.split())[0] == 0
    rows = list(csv.DictReader(cli("report", "--format", "csv")[1].splitlines()))
    assert len(rows) == 2 and all(label in row["settings"] for row, label in zip(rows, labels, strict=True))


def test_progress_and_saved_models_name_their_case(cli, records):
    err = cli("run", "-m", "dataset=iris", "model.rho=0.5,0.9", "seed=0,1", "save_model=true")[2]
    assert "[2/4] artmap rho=0.5 seed=1 on iris: " in err
    assert f"Saved model of artmap rho=0.9 seed=0 on iris: results/runs/{records()[2].id}/" in err


def test_the_code_version_covers_all_that_reads_data_or_measures():
    covered = {file for pattern in provenance.MEASURING_CODE for file in provenance.PACKAGE.glob(pattern)}
    for room in ("cells", "datasets", "models", "pictures", "runner"):
        assert set((provenance.PACKAGE / room).rglob("*.py")) <= covered


def test_a_row_shows_what_was_typed_and_the_page_shows_every_setting(cli):
    cli("run", "dataset=iris", "model=svm", "model.C=0.5")
    cli("run", "dataset=iris", "model=bayes")
    out = cli("report")[1]
    assert "C=0.5" in out and "gamma" not in out and "typed" not in out
    assert '<b>svm C=0.5</b> <span class="quiet">C=0.5 gamma=scale' in cli("report", "--format", "html")[1]


def test_a_changed_helper_module_is_another_version(cli, records):
    write("my/model/mine.yaml", "_target_: with_helper.Mine\n")
    source = "from sklearn.svm import SVC as Mine\n\ndef late():\n    import its_helper\n"
    write("my/with_helper.py", source), write("my/its_helper.py", "from its_other import a\n")
    for value in (1, 1, 2):
        write("my/its_other.py", f"a = {value}\n")
        assert cli("run", "--config-dir", "my", "model=mine", "dataset=iris", "resume=true")[0] == 0
    first, second = (record.environment["model_version"] for record in records())
    assert first != second


def test_resume_saves_a_truncated_model_again(cli, records):
    run = "run", "model=bayes", "dataset=iris", "save_model=true", "resume=true"
    cli(*run), cli(*run)
    [model] = Path("results").glob("runs/*/model.mlbench")
    model.write_bytes(model.read_bytes()[:-30])
    cli(*run)
    assert len(records()) == 2
