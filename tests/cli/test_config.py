from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mlbench.config import groups, overrides
from mlbench.config.compose import compose_case, composing
from mlbench.schema import UserError


@pytest.fixture(scope="module")
def composer():
    """It composes once, and from then on needs no Hydra."""
    with composing() as composer:
        composer.compose({})
    return composer


def values(argument):
    return [setting.value for sweep in overrides.parse([argument]).values() for setting in sweep]


@pytest.mark.parametrize(("dataset", "rho"), [("mnist", 0.905), ("circle_in_square", 0.95), ("iris", 0.9)])
def test_a_models_defaults_follow_the_data_set(dataset, rho):
    assert compose_case(["model=artmap", f"dataset={dataset}"])[0].model.params["rho"] == rho


def test_a_model_composed_after_another_is_as_hydra_composes_it():
    names = ["svm", "artmap", "artmap_gradient", "logistic", "sigmoid", "mlp", "artmap_kernel"]
    with composing() as composer:
        together = [
            composer.compose(s) for s in overrides.spread(overrides.parse([f"model={','.join(names)}"]))
        ]
    assert [each.case for each in together] == [compose_case([f"model={name}"])[0] for name in names]
    assert not any("@package" in file.read_text() for file in groups.BUILT_IN.glob("*/*.yaml"))


def test_a_model_may_bring_features_which_the_user_may_overrule():
    assert compose_case(["model=artmap_gradient"])[0].features.name == "gradient"
    assert compose_case(["model=artmap_gradient", "features=none"])[0].features is None
    assert compose_case(["model=svm"])[0].features is None
    assert compose_case(["features=gradient", "model=svm"])[0].features.name == "gradient"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model=artmpa", "Did you mean artmap?"),
        ("dataset=MNIST", "Did you mean mnist?"),
        ("hardware=singel", "Did you mean single?"),
        ("protocol=fewshot", "Did you mean few_shot?"),
        ("modle=svm", "Did you mean model?"),
        ("model.rhoo=1", "Did you mean model.rho?"),
        ("+sed=1", "Did you mean seed?"),
        ("+dataset.trainsize=1", "Did you mean dataset.train_size?"),
        ("hardware.thread=1", "Did you mean hardware.threads?"),
        ("rho=1", "model.rho"),
        ("dataset.path=a.csv", "dataset=file"),
        ("evaluate=valdation", "Did you mean validation?"),
        ("tune=ture", "Did you mean true?"),
        ("seed=-1", "seed must be"),
        ("seed=1.5", "seed must be"),
        ("timeout=0", "timeout must be"),
        ("timeout=nan", "timeout must be"),
        ("hardware.threads=0", "hardware.threads must be"),
        ("hardware.simd=sclar", "Did you mean scalar?"),
        ("model.meta.scaling=rnage", "Did you mean range?"),
        ("svm", "key=value"),
        ("model=", "no value"),
        ("model.rho=(1", "cannot be read"),
        ("model.rho=${nothing}", "nothing"),
        ("~seed", "can be removed"),
        ("seed=1,2", "one case"),
        ("model._target_=a.B,a.C", "cannot be swept"),
        ("model=svm model.rho=1", "model=svm has no key 'model.rho'"),
    ],
)
def test_slips_are_refused(arguments, message):
    with pytest.raises(UserError) as refusal:
        compose_case(arguments.split())
    assert message in str(refusal.value)
    assert "+model.rhoo" not in str(refusal.value)


def test_the_attribution_network_is_the_studys_only_on_the_studys_cnn():
    assert not compose_case(["model=cnn_dan"])[0].meta.beyond_studies
    assert compose_case(["model=cnn_dan", "model.backbone=cnn_fast"])[0].meta.beyond_studies


def test_ranges_are_rounded_and_stop_short():
    assert values("model.rho=range(0.7,0.95,0.1)") == ["0.7", "0.8", "0.9"]
    assert values("model.rho=range(0.7,1.0,0.1)") == ["0.7", "0.8", "0.9"]
    assert values("seed=range(3)") == ["0", "1", "2"]
    for argument in ("seed=range(0,5,0)", "seed=range(5,0)", "seed=range(1000000000000)"):
        with pytest.raises(UserError):
            overrides.spread(overrides.parse([argument]))


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from([*"=(),[] '\"\\é鳥1:#~", "${", "}"]), max_size=8))
def test_any_path_arrives_as_typed(composer, pieces):
    path = "a" + "".join(pieces)
    [settings] = overrides.spread(overrides.parse([f"results_dir={path}"]))
    assert composer.compose(settings).results_dir == Path(path)


def test_a_tilde_is_the_home_folder():
    assert compose_case(["results_dir=~/runs"])[1] == Path.home() / "runs"


def test_column_names_need_no_quotes():
    names = ["dataset.target=Größe (cm)", "dataset.drop=[a b, ü,3]", "dataset.keep=x,y", "dataset.group=-1"]
    params = compose_case(["dataset=file", "dataset.path=a,b.csv", *names])[0].dataset.params
    assert (params["path"], params["target"], params["group"]) == ("a,b.csv", "Größe (cm)", -1)
    assert (params["drop"], params["keep"]) == (["a b", "ü", 3], ["x", "y"])


def test_a_comma_sweeps_over_paths_only_when_each_is_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a").touch(), Path("b").touch()
    assert len(values("dataset.path=a,b")) == 2
    Path("a,b").touch()
    assert len(values("dataset.path=a,b")) == len(values("dataset.path=a,c")) == 1
