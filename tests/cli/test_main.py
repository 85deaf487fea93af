import subprocess
import sys

import pytest

import mlbench
from mlbench.cli import output
from mlbench.cli.main import COMMANDS
from mlbench.config import groups


@pytest.mark.parametrize("arguments", [["list"], ["--help"], ["--version"], ["run", "--help"]])
def test_quick_commands_load_no_heavy_library(arguments):
    code = f"import sys; from mlbench.cli.main import main; main({arguments}); print(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    loaded = loaded.splitlines()[-1]
    assert "mlbench.cli.main" in loaded.split()
    assert not {"numpy", "sklearn", "pandas", "torch", "hydra", "matplotlib"} & set(loaded.split())


def test_help_and_version(cli):
    assert cli("--version") == (0, f"mlbench {mlbench.__version__}\n", "")
    status, out, _ = cli("--help")
    assert status == 0 and all(f"\n    {command} " in out for command in COMMANDS)
    assert cli("--nonsense")[0] == cli("run", "--nonsense")[0] == 2


def test_a_mistyped_command_gets_the_nearest(cli):
    status, _, err = cli("reprot")
    assert status == 2 and "Did you mean report?" in err


def test_list_describes_every_choice_within_80_columns(cli, toys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    status, out, _ = cli(*toys[:2], "list")
    described = {line.split()[0] for line in out.splitlines() if line[2:3].strip() and len(line.split()) > 1}
    assert status == 0 and max(map(len, out.splitlines())) <= 80
    assert {name for group in groups.GROUPS for name in groups.options(group, None)} <= described
    assert {"toy", "pareto"} <= described


def test_output_makes_folders_and_writes_through_links(tmp_path):
    output.write("ρ", tmp_path / "a" / "b.txt")
    assert (tmp_path / "a" / "b.txt").read_bytes() == "ρ".encode()
    (tmp_path / "link").symlink_to(tmp_path / "a" / "b.txt")
    output.write(b"new", tmp_path / "link")
    assert [file.read_text() for file in (tmp_path / "a").iterdir()] == ["new"]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "table").write_text("old")
    code = (
        "import resource; from mlbench.cli.output import write;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)); write('x' * 99, 'table')"
    )
    done = subprocess.run([sys.executable, "-B", "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert "File too large: 'table'" in done.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_list_describes_every_metric(cli):
    from mlbench.results.metrics import METRICS

    listed = " ".join(cli("list")[1].split())
    assert all(f"{name} {metric.about[:20]}" in listed for name, metric in METRICS.items())


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("choose churn.csv Churn", "--target Churn"),
        ("choose churn.csv --target Churn --model svm", "write model=VALUE"),
        ("run --seed=3", "write seed=VALUE"),
        ("predict new.csv results/model.mlbench", "the model comes first"),
    ],
)
def test_a_usual_slip_gets_the_right_form(cli, line, advice):
    status, _, err = cli(*line.split())
    assert status == 2 and advice in err
