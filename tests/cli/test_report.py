import json
import re
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest

from mlbench.report.interactive import Results
from mlbench.results.store import Store
from tests.results.made import add


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "results")
    add(store, "a", wrong=range(3))
    add(store, "b")
    return store


def test_a_report_reads_the_default_folder_and_heals_its_csv(cli, store):
    whole = store.csv.read_bytes()
    store.csv.write_bytes(whole[:-30])
    status, out, err = cli("report", "--sort", "accuracy")
    assert (status, err) == (0, "")
    assert out.index("100.00%") < out.index("97.00%")
    assert store.csv.read_bytes() == whole


def test_a_report_changes_nothing_in_a_sound_folder(cli, store):
    (store.root / ".lock").unlink()
    before = {path: path.stat().st_mtime_ns for path in store.root.rglob("*")}
    assert [record["model"] for record in json.loads(cli("report", store.root, "--format", "json")[1])] == [
        "a",
        "b",
    ]
    assert {path: path.stat().st_mtime_ns for path in store.root.rglob("*")} == before


@pytest.mark.parametrize(
    ("name", "start"),
    [("r.HTML", "<!DOCTYPE"), ("r.md", "## "), ("r.tex", "%"), ("r.csv", "table,"), ("r.txt", "data\n")],
)
def test_the_ending_of_the_output_chooses_the_format(cli, store, tmp_path, name, start):
    assert cli("report", "-o", name)[:2] == (0, "")
    assert (tmp_path / name).read_text(encoding="utf-8").startswith(start)


def test_a_report_never_replaces_the_results(cli, store):
    for path in (store.csv, *store.runs.glob("*/result.json")):
        before = path.read_bytes()
        status, _, err = cli("report", "-o", path)
        assert (status, path.read_bytes()) == (2, before)
        assert "another file" in err


@pytest.mark.parametrize(("text", "message"), [("{", "is damaged"), ('{"schema_version": 7}', "upgrade")])
def test_a_bad_record_is_named_and_the_others_are_shown(cli, store, text, message):
    path = store.folder(store.records()[1].id) / "result.json"
    path.write_text(text)
    status, out, err = cli("report")
    assert status == 2
    assert "97.00%" in out
    assert message in err and path.parent.name in err


@pytest.mark.parametrize(
    ("folder", "message"), [("nowhere", "no results folder at nowhere"), (".", "no records")]
)
def test_a_folder_without_results_is_an_error(cli, tmp_path, folder, message):
    status, out, err = cli("report", folder)
    assert (status, out, list(tmp_path.iterdir())) == (2, "", [])
    assert message in err


def test_results_one_folder_down_are_pointed_to(cli, store):
    assert "try `mlbench report results`" in cli("report", ".")[2]


def test_a_report_imports_no_heavy_library(store):
    script = (
        "import sys; from mlbench.cli.main import main; main(['report', '-o', 'r.html']); print(*sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=store.root.parent, capture_output=True, text=True
    )
    assert "jinja2" in done.stdout.split()
    assert not {"sklearn", "scipy.stats", "pandas", "torch", "matplotlib", "hydra"} & set(done.stdout.split())


def test_a_report_leaves_a_folder_of_format_1_as_it_was(cli):
    def contents():
        return {path: path.read_bytes() for path in Path("old").rglob("*") if path.is_file()}

    shutil.copytree(Path(__file__).parents[1] / "results/released/0.1.0/kept", "old")
    before = contents()
    assert Path("old/results.csv") in before and cli("report", "old")[0] == 0
    assert contents() == before


@pytest.mark.parametrize("typed", ["results/runs", "results/results.csv", "results_dir=results"])
def test_a_near_miss_names_the_results_folder(cli, store, typed):
    status, _, err = cli("report", typed)
    assert (status, err.strip().rstrip("`").split()[-1]) == (2, "results")


def test_no_text_is_written_under_the_ending_of_a_binary_format(cli, store):
    status, _, err = cli("report", "-o", "table.PDF")
    assert (status, ".tex" in err, Path("table.PDF").exists()) == (2, True, False)


@pytest.mark.parametrize("format", ["table", "markdown", "latex"])
def test_a_suites_report_gives_every_score_in_one_table(cli, format):
    for dataset, model in product("xy", "ab"):
        add(Store("results"), model, wrong=range(ord(model) - 90), dataset=dataset, suite="s")
    out = cli("report", "--format", format)[1].partition("Accuracy on each data set")[2]
    assert re.search(r"x\W+93.00\W+92.00", out)
    assert "on each data set" not in cli("report", "--format", format, "--ranking")[1]


def test_python_has_the_commands_options(cli, store):
    results = Results(store.records(), store)
    out = cli("report", "--format", "latex", "--ranking", "--metric", "mcc")[1]
    assert results.report("latex", ranking=True, metric="mcc") == out
    assert {*results.table("mcc").metric, *results.ranking("mcc").metric} == {"mcc"}
