"""Results folders as each release's own commands left them. They are never made again.

Beside each are the table that it was made from, new rows, and that release's ``predict`` output for them.
"""

import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from mlbench.results.store import Store

RELEASED = Path(__file__).with_name("released")


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("folder", "words"),
    [("0.1.0/kept", "91.67%"), ("0.2.0/kept", "refitted on all 60 rows"), ("0.2.0/stream", "93.22%")],
)
def test_a_released_folder_opens_whole_and_a_report_leaves_it_as_it_was(cli, folder, words):
    store = Store(shutil.copytree(RELEASED / folder, "old"))
    before = contents("old")
    status, out, _ = cli("report", "old")
    assert status == 0 and words in " ".join(out.split()) and before.items() <= contents("old").items()
    assert len(store.records()) == len(list(store.runs.iterdir()))
    for record in store.records():
        stored = json.loads((store.folder(record.id) / "result.json").read_text())
        assert {name: getattr(record, name) for name in stored} == stored
        said = store.predictions(record.id)
        assert (said.truth == said.predicted).mean() == pytest.approx(record.accuracy)
        assert (said.probabilities is None) == folder.startswith("0.1.0")


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_a_released_model_reads_and_labels_a_messy_table_as_it_did(cli, version):
    [model] = (RELEASED / version).glob("kept/runs/*/model.mlbench")
    status, out, _ = cli("predict", model, RELEASED / version / "new.csv", "--probabilities")
    then = pd.read_csv(RELEASED / version / "predicted.csv")
    assert status == 0
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(out))[then.columns], then, rtol=1e-4)
