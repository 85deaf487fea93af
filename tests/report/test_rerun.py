import shlex
import subprocess

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from omegaconf import OmegaConf

from mlbench.config import overrides
from mlbench.report.rerun import _value, command
from mlbench.results.rows import rows
from mlbench.results.store import Store
from tests.results.made import add

TEXT = st.text("a1 ,'\"\\${}[]:=é-.", max_size=6) | st.sampled_from(["null", "True", "1e3", "inf"])


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(TEXT | st.lists(TEXT | st.none() | st.booleans() | st.floats(-1e30, 1e30), max_size=2))
def test_hydra_reads_back_any_value(value):
    from hydra.core.override_parser.overrides_parser import OverridesParser

    parsed = OverridesParser.create().parse_override(f"key={_value(value)}").value()
    assert OmegaConf.to_container(OmegaConf.create({"key": parsed}), resolve=True) == {"key": value}


@pytest.mark.parametrize(
    "typed",
    [
        "-m model=tree model.max_depth=2 ~model.class_weight seed=1,2 dataset.folds=2 metric=brier",
        "model=bayes model.meta.scaling=standard tune=true calibrate=true hardware.threads=1 "
        "dataset.drop=[z] positive=a",
    ],
)
def test_a_rows_command_runs_the_very_same_cases(cli, in_process, tmp_path, typed):
    path, target = tmp_path / "it's $(a), b.csv", "the kind; ${x}"
    table = {
        "x": [i * 0.37 % 5 for i in range(60)],
        "z": [i % 7 for i in range(60)],
        target: list("aab") * 20,
    }
    pd.DataFrame(table).to_csv(path, index=False)
    data = [
        "dataset=file",
        f"dataset.path={overrides.quoted(str(path))}",
        f"dataset.target={overrides.quoted(target)}",
    ]
    assert cli("run", *shlex.split(typed), *data, "results_dir=first")[0] == 0
    first = Store(tmp_path / "first")
    (row,) = rows(first.records(), first)[0].rows
    line = command(row, first.config(row.record.id))
    words = subprocess.check_output(["bash", "-c", f"printf '%s\\n' {line}"], text=True).splitlines()
    assert cli(*words[1:])[0] == 0
    again = Store(tmp_path / "results").records()
    assert [(r.identity, r.metrics) for r in again] == [(r.identity, r.metrics) for r in first.records()]


def test_a_python_object_has_no_command(store):
    add(store, environment={"python_objects": True})
    assert command(rows(store.records(), store)[0].rows[0], {}) is None
