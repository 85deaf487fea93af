"""Columns that give the class away, and IDs that several rows share."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from mlbench.datasets.user import read_dataset


@pytest.fixture
def noise():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"species": rng.integers(2, size=400), "x": rng.normal(size=400)})


@pytest.mark.parametrize("values", [("no", "yes"), (7.5, 2.5), (False, True)])
def test_a_mirror_is_left_out_in_spite_of_a_slip_and_a_gap(noise, read, values):
    noise["alive"] = pd.Series(np.take(values, noise.species), dtype=object)
    noise.loc[:1, "alive"] = [values[1 - noise.species[0]], None]
    assert read(noise).facts["left_out"] == {"alive": "the target again"}
    assert read(noise, keep="alive").feature_names == ("x", "alive")


def test_a_column_named_after_the_target_that_settles_it_is_left_out(noise, read):
    reasons = np.where(noise.species, np.tile(["moved", "price"], 200), None)
    assert read(noise.assign(species_reason=reasons)).feature_names == ("x",)


def test_strong_features_stay(noise, read):
    assert len(read(noise.assign(vote=noise.species ^ (noise.index % 25 == 0))).feature_names) == 2
    iris = load_iris(as_frame=True).frame
    for frame in (iris, iris[:100], iris.assign(target=iris.target == 0)):
        assert len(read_dataset(frame, "target").feature_names) == 4


@pytest.mark.parametrize("name", ["patient_id", "Patient", "subjectNo", "tag"])
@pytest.mark.parametrize("settings", [{}, {"folds": 4, "fold": 2}])
def test_rows_that_share_an_id_stay_together(noise, load_file, name, settings):
    ids = pd.Series([f"P{i % 133:03}" for i in range(400)])
    data = load_file(noise.assign(**{name: ids}), **settings)
    assert data.feature_names == ("x",) and not set(ids[data.train_ids]) & set(ids[data.test_ids])
    assert data.facts["group"] == name and len(set(data.test_groups)) == ids[data.test_ids].nunique()


def test_the_user_overrules_a_shared_id(noise, read):
    noise["patient_id"] = np.arange(400) // 10
    assert read(noise, drop="patient_id").groups_train is not None
    assert read(noise, group=False).groups_train is None
    assert read(noise, keep="patient_id").groups_train is None


def test_of_crossed_ids_the_one_that_tells_the_class_is_kept_whole(noise, read):
    rows = np.arange(400)
    data = read(noise.assign(item_id=rows % 20, user_id=rows // 20, species=rows // 20 % 2))
    assert data.facts["group"] == "user_id" and len(set(data.groups_train)) == 20


def test_an_id_of_the_class_or_of_few_values_makes_no_groups(noise, read):
    noise["species"] = np.arange(400) % 8
    assert read(noise.assign(taxon_id=noise.species + 10, site_id=np.arange(400) % 3)).groups_train is None


@pytest.mark.parametrize("word", ["SD", "Max", "Count", "Total"])
def test_a_last_sample_named_like_a_statistic_stays(noise, read, word):
    noise.insert(0, "state", ["ND", "NE", "IA", "MN"] * 100)
    noise.loc[399, "state"] = word
    assert len(read(noise).y_train) == 400


def test_totals_that_match_their_columns_go(noise, read):
    noise.insert(0, "state", ["ND", "NE", "IA", "MN"] * 100)
    totals = (
        noise.drop(columns="state").agg(["sum", "std", "max"]).round(2).assign(state=["Total", "SD", "Max"])
    )
    assert len(read(pd.concat([noise, totals])).y_train) == 400
