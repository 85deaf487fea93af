"""Columns that give the class away, and IDs that several rows share."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from mlbench.datasets.new_rows import read_new_rows
from mlbench.datasets.user import read_dataset
from mlbench.models.common.preprocessing import Preprocessor
from mlbench.schema import UserError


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


@pytest.fixture
def visits():
    """Six rows of each of 60 individuals, in any order. Only the individual decides the class and ``x``."""
    rng = np.random.default_rng(0)
    who = rng.permutation(np.repeat(np.arange(60), 6))
    x = rng.normal(size=60)[who] + rng.normal(size=360) / 10
    return who, pd.DataFrame({"species": rng.integers(2, size=60)[who], "x": x})


@pytest.mark.parametrize(
    ("name", "spell"), [("mouse", lambda i: 7919 * i), ("ring", "R{:x}".format), ("Tier", lambda i: i + 1)]
)
def test_an_id_under_any_name_is_found_when_it_settles_the_class(visits, read, name, spell):
    who, frame = visits
    data = read(frame.assign(**{name: [spell(i) for i in who]}))
    assert data.feature_names == ("x",) and data.facts["group"] == name
    assert len(set(zip(who, data.groups_train, strict=True))) == len(set(data.groups_train)) == 60


def test_a_city_or_an_age_that_settles_the_class_is_no_id(visits, read):
    who, frame = visits
    unrelated = frame.assign(x=np.random.default_rng(1).normal(size=360), city=[f"c{i}" for i in who])
    by_age = frame.assign(age=who + 18, species=who > 30)
    for table in (unrelated, by_age):
        data = read(table)
        assert len(data.feature_names) == 2 and data.groups_train is None


def test_ids_of_kinds_are_categories_and_a_row_of_seats_is_a_number(noise, read):
    data = read(
        noise.assign(admission_type_id=noise.index % 7, GenderID=noise.index % 3, row=noise.index % 9)
    )
    assert data.groups_train is None
    assert list(map(str, data.X_train.dtypes)) == ["float64", "category", "category", "float64"]


def test_mirrors_in_disguise(noise, read):
    noise["species"] = np.take(["wren", "robin", "finch"], noise.index % 3)
    mirrors = {
        "is_wren": noise.species == "wren",
        "species_finch": (noise.species == "finch").astype(int),
        "code": pd.Series(noise.index % 3).mask(noise.x > 0.8),
    }
    data = read(noise.assign(**mirrors, feathers=noise.species == "robin"))
    assert data.facts["left_out"] == dict.fromkeys(mirrors, "the target again")


def test_perfect_features_that_only_look_like_mirrors_stay(noise, read):
    bits = pd.DataFrame(np.random.default_rng(0).integers(2, size=(200, 4))).add_prefix("bit")
    assert len(read(bits.assign(species=bits.bit2)).feature_names) == 4
    for name in ("ticket_class", "page_count"):
        frame = pd.DataFrame({"x": noise.x, name: noise.index % 5, "age": noise.index % 5 > 2})
        assert read(frame, "age").feature_names == ("x", name)


@pytest.mark.parametrize(
    "levels", [[*"0123456", "7+"], ["K", *range(1, 13)], ["1A", "1B", *(f"{i}C" for i in range(12))]]
)
def test_numbered_levels_are_categories(noise, read, levels):
    assert read(noise.assign(level=np.resize(levels, 400))).X_train.level.nunique() == len(levels)


@pytest.mark.parametrize(("word", "flag"), [("Max", 1), ("Min", 0), ("Total", 1)])
def test_a_flag_is_no_sign_of_totals(noise, read, word, flag):
    frame = noise.assign(x=noise.index % 2)
    frame.insert(0, "name", ["Ann", "Bo", "Cy", "Di"] * 100)
    frame.loc[399] = [word, flag, flag]
    assert len(read(frame).y_train) == 400


@pytest.mark.parametrize("name", ["query", "subject"])
def test_phrases_of_two_words_are_text_and_names_are_not(noise, read, name):
    words = [a + b for a in ("re", "in", "de", "con", "sub") for b in ("form", "duct", "tain", "sist")]
    phrases = pd.Series([f"{a} {b}" for a in words for b in words])
    assert read(noise.assign(**{name: phrases})).facts["text"] == [name]
    assert read(noise.assign(**{name: phrases.str.title()})).facts["left_out"] == {name: "an ID"}


def test_a_key_can_name_a_column_of_an_array(noise):
    X = np.column_stack([noise.index // 10, noise.x])
    data = read_dataset((X, noise.species.to_numpy()), group=0)
    assert data.feature_names == ("x1",) and len(set(data.groups_train)) == 40


@pytest.mark.parametrize("people", [3, 4, 8])
@pytest.mark.parametrize("name", ["subject", "Participant"])
def test_a_few_subjects_who_take_turns_are_groups(noise, read, name, people):
    assert len(set(read(noise.assign(**{name: noise.index % people + 1})).groups_train)) == people


def test_runs_of_like_rows_under_a_code_are_groups_whatever_their_classes(noise, read):
    noise["ring"] = [f"R{i // 10:03}" for i in noise.index]
    assert read(noise).groups_train is None
    assert len(set(read(noise.assign(x=noise.x / 10 + np.sin(noise.index // 10))).groups_train)) == 40


@pytest.fixture
def study():
    """2 to 11 rows of each of 60 subjects, who differ in x and z. One row in five changes class."""
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(60), rng.integers(2, 12, 60))
    frame = pd.DataFrame(
        rng.normal(size=(60, 2))[who] + rng.normal(size=(len(who), 2)) / 4, columns=["x", "z"]
    )
    return who, frame.assign(species=rng.integers(2, size=60)[who] ^ (rng.random(len(who)) < 0.2))


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    "spell", [lambda i: i + 101, "R{:03}".format, lambda i: chr(97 + i % 26) * (3 + i // 26)]
)
def test_subjects_of_mixed_classes_are_found_under_any_name(study, spell, shuffled):
    who, frame = study
    frame = frame.assign(Tier=[spell(i) for i in who])
    data = read_dataset(frame.sample(frac=1, random_state=0) if shuffled else frame, "species")
    assert data.feature_names == ("x", "z") and len(set(data.groups_train)) == 60


def test_a_number_of_each_subject_stays_a_feature_and_keeps_its_rows_together(study):
    who, frame = study
    frame["income"] = np.random.default_rng(0).choice(90_000, 60, replace=False)[who]
    data = read_dataset(frame, "species")
    assert "income" in data.feature_names and len(set(data.groups_train)) == 60
    assert read_dataset(frame.assign(patient=who), "species").facts["group"] == "patient"


@pytest.mark.parametrize("seed", range(5))
def test_a_whole_measurement_that_others_follow_is_no_subject(seed):
    rng = np.random.default_rng(seed)
    dose = np.repeat(np.arange(1, 41), 8)
    frame = pd.DataFrame({"dose": dose, "x": np.sin(dose / 4) + rng.normal(size=320) / 5})
    data = read_dataset(frame.assign(species=dose + 5 * rng.normal(size=320) > 20), "species")
    assert data.feature_names == ("dose", "x") and data.groups_train is None


def test_subjects_numbered_in_class_order_are_an_id(visits, read):
    who, frame = visits
    assert read(frame.assign(Tier=who + 1, species=who > 30)).facts["left_out"] == {"Tier": "an ID"}


def test_row_numbers_with_wide_gaps_that_rise_within_each_class_are_asked_about(noise):
    tags = np.random.default_rng(0).integers(1, 5000, 400).cumsum() + 10**7 * noise.species
    with pytest.raises(UserError, match=r"dataset\.drop=tag"):
        read_dataset(noise.assign(tag=tags.mask(noise.index == 9)), "species")


@pytest.mark.parametrize("leak", ["the target again", "a row number"])
def test_an_arrays_leak_is_left_out_and_new_arrays_still_fit(noise, tmp_path, leak):
    y = noise.species.to_numpy()
    flags = np.random.default_rng(1).integers(2, size=(400, 2))
    column = 3 * y if leak == "the target again" else np.argsort(np.argsort(y))
    X = np.column_stack([noise.x, column, flags, noise.x**2, noise.x**3, noise.x**4])
    np.savez(tmp_path / "rows.npz", X=X, y=y)
    np.savetxt(tmp_path / "rows.csv", X, delimiter=",")
    for source in ((X, y), tmp_path / "rows.npz"):
        data = read_dataset(source)
        assert data.facts["left_out"] == {"x1": leak}
        assert read_dataset(source, keep="x1").X_train.shape == X.shape
    prepare = Preprocessor("none").fit(data.X_train)
    files = [read_new_rows(tmp_path / name, prepare).X for name in ("rows.npz", "rows.csv")]
    for rows in (X, pd.DataFrame(X), *files):
        np.testing.assert_array_equal(prepare.transform(rows), np.delete(X, 1, axis=1))


def test_a_truth_table_in_an_array_is_used_whole():
    bits = np.random.default_rng(0).integers(2, size=(200, 4))
    assert read_dataset((bits, bits[:, 2])).X_train.shape == (200, 4)
