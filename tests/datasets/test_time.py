"""Rows in order of time are always tested on later rows."""

import numpy as np
import pandas as pd
import pytest

from mlbench.datasets.load import whole
from mlbench.datasets.splits import hold_out, inner_folds
from mlbench.datasets.user import read_dataset
from mlbench.schema import UserError

DAYS = pd.Series(pd.date_range("2023-11-20", periods=100).repeat(2))


def written(style):
    return {"seen": DAYS.dt.strftime(style)}


SPELLINGS = {
    **{
        style: written(style)
        for style in (
            *("%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S+01:00", "%Y/%m/%d"),
            *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d.%m.%y", "%m/%d/%y %I:%M %p", "%d-%b-%y", "%d %B %Y"),
            *("%b %d, %Y", "%A, %B %d, %Y", "%Y%m%d", "%d%b%Y", "%Y年%m月%d日", "%a %b %d %H:%M:%S %Y"),
        )
    },
    **{
        style: written(style)
        for style in ("%G-W%V", "%Y_%m_%d", "%Y%m%d_%H%M", "%d/%b/%Y:%H:%M:%S", "%b-%y", "%Y%m")
    },
    **{style: written(style) for style in ("%y%m%d", "%d%m%y", "%m%d%y", "%d%m%Y", "%m%d%Y")},
    "unnamed 231120": {"v": DAYS.dt.strftime("%y%m%d")},
    "German": {"seen": DAYS.dt.strftime("%d. %B %Y").str.replace("Dec", "Dez").str.replace("ary", "ar")},
    "day numbers": {"seen": (DAYS - pd.Timestamp("1899-12-30")).dt.days},
    "unnamed day numbers": {"v": (DAYS - pd.Timestamp("1899-12-30")).dt.days},
    "Unix seconds": {"v": (DAYS - pd.Timestamp(0)).dt.total_seconds()},
    "parts": {"Day": DAYS.dt.day, "Month": DAYS.dt.month, "Year": DAYS.dt.year},
    "named months": {"arrival_year": DAYS.dt.year, "arrival_month": DAYS.dt.month_name()},
    "counter": {"Time (s)": np.arange(200) // 2 * 0.5},
    "with gaps": {"seen": DAYS.mask(DAYS.index % 20 == 5)},
}


def diary(**columns):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"species": rng.choice(["wren", "tit"], 200), "x": rng.normal(size=200)})
    return frame.assign(**columns or {"seen": DAYS})


@pytest.mark.parametrize("how", SPELLINGS)
@pytest.mark.parametrize("step", [1, -1])
def test_every_spelling_and_direction(load_file, how, step):
    frame = diary(**SPELLINGS[how])
    data = load_file(frame[::step])
    assert [*data.X_train.x, *data.X_test.x] == frame.x.tolist()
    assert 20 < len(data.y_test) < 70 and data.times_train.max() < data.test_times.min()
    assert "tests on later rows" in data.notes[-1]
    assert not {"seen", "v", "Year", "Time (s)"} & set(data.feature_names)


@pytest.mark.parametrize(
    "how", ["%Y-%m-%d", "%d/%m/%Y", "%b %d, %Y", "%Y%m%d", "%y%m%d", "%d%m%Y", "day numbers"]
)
def test_unordered_dates_are_left_out_unless_named(load_file, how):
    frame = diary(**SPELLINGS[how]).sample(frac=1, random_state=0)
    data = load_file(frame)
    assert data.test_times is None and data.facts["left_out"] == {"seen": "a date"}
    data = load_file(frame, time="seen")
    assert sorted(frame.index[data.test_ids]) == list(range(160, 200))


@pytest.mark.parametrize("name", ["customer_since", "validUntil"])
def test_day_numbers_are_known_by_the_end_of_their_name(load_file, name):
    frame = diary(**{name: SPELLINGS["day numbers"]["seen"]}).sample(frac=1, random_state=0)
    assert load_file(frame).facts["left_out"] == {name: "a date"}


def test_packed_dates_are_left_out_under_any_name_and_codes_stay(read):
    rng = np.random.default_rng(0)
    dates = rng.permutation(DAYS.dt.strftime("%y%m%d"))
    rooms = rng.integers(1, [4, 6, 20], (200, 3)) @ [10_000, 100, 1]
    data = read(diary(v=dates, room=rooms, price=rng.integers(200_000, 240_000, 200)))
    assert data.facts["left_out"] == {"v": "a date"}


def test_measurements_near_dates_stay(read):
    values = np.random.default_rng(0).integers(33_000, 51_000, (3, 200))
    assert len(read(diary(response_time=values[0], day_sales=values[1], earned=values[2])).feature_names) == 4


@pytest.mark.parametrize("style", ["Market {}", "1.0.{}"])
def test_numbered_names_and_versions_are_no_dates(read, style):
    assert "v" in read(diary(v=[style.format(10 + i // 20) for i in range(200)])).feature_names


def test_numbers_that_could_be_dates_are_named(read):
    data = read(diary(v=np.random.default_rng(0).integers(45_000, 45_100, 200)))
    assert "v" in data.feature_names and "could be dates: v" in data.notes[-1]


@pytest.mark.parametrize(
    "column",
    [
        {"hour": np.arange(200) % 24},
        {"age": np.arange(200) // 4},
        {"pay": 40_000 + np.arange(200) // 4 * 100},
    ],
)
def test_cycles_and_sorted_measurements_are_no_time(load_file, column):
    assert load_file(diary(**column)).test_times is None


def test_each_station_in_turn_and_rough_order(load_file):
    noise = pd.to_timedelta(np.random.default_rng(0).integers(-3, 4, 200), "D")
    for dates in (pd.concat([DAYS[::2], DAYS[::2]], ignore_index=True), DAYS + noise):
        data = load_file(diary(seen=dates))
        assert dates[data.train_ids].max() < dates[data.test_ids].min()


def test_folds_validation_and_tuning_roll(load_file):
    folds = [load_file(diary(), folds=5, fold=fold) for fold in range(5)]
    assert np.concatenate([data.test_ids for data in folds]).tolist() == list(range(100, 200))
    last = folds[-1]
    for data in (*folds, hold_out(last, 0), load_file(diary(), evaluate="validation", shuffle=True)):
        assert sorted(data.train_ids) == list(range(data.test_ids[0]))
    for train, held in inner_folds(last, 0, 3):
        assert last.times_train[train].max() < last.times_train[held].min()
    assert load_file(diary(), train_size=30).train_ids.max() < 160


def test_time_false_splits_at_random(load_file):
    data = load_file(diary(), time=False)
    assert data.test_times is None and data.test_ids.min() < 40 and data.feature_names == ("x",)


@pytest.mark.parametrize("rows, side", [(slice(190, None), "training"), (slice(0, 70), "test")])
def test_a_class_that_would_be_unseen_is_asked_about(load_file, rows, side):
    frame = diary()
    frame.loc[rows, "species"] = "owl"
    with pytest.raises(UserError, match=rf"no {side} row of owl.*dataset\.time=seen.*dataset\.time=false"):
        load_file(frame)
    assert load_file(frame, time="seen").test_ids.min() == 160
    assert whole(read_dataset(frame[::-1], "species")).X_train.x.tolist() == frame.x.tolist()


@pytest.mark.parametrize("nests", [np.arange(200) % 10, np.arange(200) // 7])
@pytest.mark.parametrize("settings", [{}, {"folds": 3, "fold": 1}])
def test_with_groups_test_rows_are_later_and_of_other_groups(load_file, nests, settings):
    data = load_file(diary(seen=DAYS, nest=nests), group="nest", **settings)
    assert len(data.y_test) > 4 and len(data.y_train) > 80 and data.train_ids.max() < data.test_ids.min()
    assert not set(nests[data.train_ids]) & set(nests[data.test_ids])


def test_times_that_cannot_order_the_rows(load_file):
    rng = np.random.default_rng(0)
    either = [f"{a}/{b}/2024" for a, b in rng.integers(1, 13, (200, 2))]
    with pytest.raises(UserError, match="the day or the month"):
        load_file(diary(seen=either), time="seen")
    with pytest.raises(UserError, match=r"data row 3 .* is no time"):
        load_file(diary(seen=pd.Series(rng.permutation(DAYS)).mask(DAYS.index == 2)), time="seen")
    with pytest.raises(UserError, match="must hold dates"):
        load_file(diary(seen="spring"), time="seen")


def test_a_frames_index_of_dates_orders_it():
    data = read_dataset(diary().set_index(DAYS).drop(columns="seen"), "species")
    assert data.times_train.tolist() == (np.arange(200) // 2).tolist() and data.feature_names == ("x",)


def noise_with(**columns):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"species": rng.integers(2, size=420), "x": rng.normal(size=420), **columns})


@pytest.mark.parametrize("days", [3, 7])
def test_short_series_over_the_same_dates_are_in_order_of_time(load_file, read, days):
    frame = noise_with(date=np.resize(pd.date_range("2024-01-01", periods=days), 420))
    data = load_file(frame)
    assert frame.date[data.train_ids].max() < frame.date[data.test_ids].min()
    assert read(frame.sample(frac=1, random_state=0)).times_train is None


@pytest.mark.parametrize("days", [2, 3])
def test_a_clock_beside_the_date_is_no_id(load_file, days):
    clock = pd.date_range("2024", periods=420 // days, freq="5min").strftime("%H:%M")
    dates = np.repeat(pd.date_range("2024-01-01", periods=days), 420 // days)
    data = load_file(noise_with(Date=dates, Time=np.resize(clock, 420)))
    assert data.facts["group"] is None and data.train_ids.max() + 1 == data.test_ids.min()


@pytest.mark.parametrize("name", ["birth_year", "YearBuilt", "T"])
def test_a_sorted_feature_is_not_the_time(read, name):
    data = read(noise_with(**{name: 1950 + np.arange(420) // 10}))
    assert data.times_train is None and data.feature_names == ("x", name)


def test_a_year_of_study_is_not_the_time(read):
    assert read(noise_with(study_year=np.resize([1, 2, 3, 4], 420))).times_train is None
