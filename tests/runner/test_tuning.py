from dataclasses import replace

import pytest

from mlbench.datasets.load import split

pytestmark = pytest.mark.usefixtures("in_process")


def test_the_best_candidate_is_chosen_and_used(cli, toys, records):
    cli("run", *toys, "tune=true", "model.meta.grid.shift=[5,0.1,-5]")
    cli("run", *toys, "model.shift=0.1")
    tuned, plain = records()
    tuning = tuned.details["tuning"]
    assert tuning["chosen"] == {"shift": 0.1} and tuning["seconds"] > 0 and "shift" not in tuned.params
    assert (tuned.confusion, tuned.n_train) == (plain.confusion, plain.n_train)
    assert [tried["accuracy"] > 0.7 for tried in tuning["scores"]] == [False, True, False]


def test_the_test_rows_play_no_part(cli, toys, records, monkeypatch):
    def spoiled(*args, **kwargs):
        data = split(*args, **kwargs)
        return replace(data, X_test=data.X_test - 5, y_test=data.y_test[::-1])

    cli("run", *toys, "tune=true")
    monkeypatch.setattr("mlbench.runner.execute.split", spoiled)
    cli("run", *toys, "tune=true")
    clean, dirty = records()
    assert clean.details["tuning"]["scores"] == dirty.details["tuning"]["scores"]
    assert clean.accuracy != dirty.accuracy


def test_a_value_that_the_user_gave_is_not_tuned(cli, toys, records):
    cli("run", *toys, "tune=true", "model.shift=5")
    assert (records()[0].params["shift"], records()[0].details["tuning"]["chosen"]) == (5, {})


def test_a_candidate_that_does_not_fit_the_data_is_passed_over(cli, toys, records):
    assert cli("run", *toys, "model=knn", "tune=true", "+model.meta.grid.n_neighbors=[500,5]")[0] == 0
    assert records()[0].details["tuning"]["chosen"] == {"n_neighbors": 5}


def test_a_tie_goes_to_the_models_own_setting(cli, toys, records):
    cli("run", *toys, "tune=true", "model.meta.grid.shift=[1e-9,0.0]")
    assert records()[0].details["tuning"]["chosen"] == {"shift": 0.0}
