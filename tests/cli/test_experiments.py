import pytest

from mlbench.config import groups
from mlbench.config.plan import plan_command
from mlbench.schema import UserError


def cases(arguments, config_dir=None):
    return [job.case for job in plan_command(arguments.split(), False, config_dir).jobs]


def test_smoke_has_every_model():
    assert {case.model.name for case in cases("experiment=smoke")} == set(groups.options("model", None))


def test_figure6_carries_the_published_figures():
    found = cases("experiment=figure6")
    assert all(case.published and case.experiment == "figure6" for case in found)
    assert [case.model.params["rho"] for case in found if "rho" in case.model.params] == [0.905, 0.875]


def test_paradigms_mixes_data_sets():
    found = {
        (c.model.name, c.dataset.name, c.model.params.get("n_clusters"))
        for c in cases("experiment=paradigms")
    }
    assert {("kmeans", "mnist", 10), ("kmeans", "mnist", 50), ("tree", "iris", None)} <= found


@pytest.mark.parametrize(
    "change",
    [
        "dataset.train_size=500",
        "dataset.test_size=500",
        "dataset=fashion_mnist",
        "dataset.shuffle=true",
        "model.C=1",
        "evaluate=validation",
        "protocol=few_shot",
        "features=gradient",
        "tune=true",
    ],
)
def test_a_changed_case_is_not_the_studys(change):
    assert [case.published for case in cases(f"experiment=figure6 model=svm {change}")] == [{}]


def test_seeds_and_hardware_leave_it_the_studys():
    found = cases("experiment=figure6 model=svm seed=1,2 hardware=single save_model=true model.C=10")
    assert [(case.seed, case.published) for case in found] == [
        (seed, {"accuracy": 0.9836}) for seed in (1, 2)
    ]


def test_a_setting_applies_to_the_models_that_have_it():
    found = cases("experiment=circle_in_square model=artmap,bayes seed=0 model.rho=1.0")
    assert [(case.model.name, case.published["accuracy"]) for case in found] == [
        ("artmap", 0.9733),
        ("bayes", 0.9494),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("experiment=figur6", "Did you mean figure6"),
        ("experiment=paradigms model=tre", "Did you mean tree"),
        ("experiment=paradigms model.n_cluster=3", "Did you mean model.n_clusters"),
        ("experiment=vigilance model=svm", "model.rho"),
    ],
)
def test_slips_are_refused(arguments, message):
    with pytest.raises(UserError, match=message):
        cases(arguments)


def test_frontier_moves_to_other_data():
    assert {case.dataset.name for case in cases("experiment=frontier dataset=fashion_mnist")} == {
        "fashion_mnist"
    }


def test_a_users_experiment_runs_and_draws_its_figure(cli, in_process, records, tmp_path):
    (tmp_path / "my" / "experiment").mkdir(parents=True)
    (tmp_path / "my" / "experiment" / "pair.yaml").write_text(
        "set: dataset=iris\ncases:\n- set: model=bayes\n  published: {accuracy: 0.5}\n- set: model=svm\n"
        "figures: [pareto]\n"
    )
    status, out, _ = cli("run", "experiment=pair", "--config-dir", "my", "results_dir=a (1),b")
    assert status == 0 and "published" in out.lower()
    assert [(r.model, r.published) for r in records("a (1),b")] == [("bayes", {"accuracy": 0.5}), ("svm", {})]
    assert list((tmp_path / "a (1),b" / "figures").glob("pareto*"))
    assert {path.name for path in tmp_path.iterdir()} == {"my", "a (1),b"}
