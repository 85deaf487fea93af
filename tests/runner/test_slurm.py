"""Real submitit, against mocks of Slurm's commands that run, lose or stop each task as they are told."""

import os
from pathlib import Path

import pytest

pytest.importorskip("hydra_plugins.hydra_submitit_launcher")

# FATES has a word for each task: RUN, SIGNAL (run, and warned of the time limit), or the state of a lost one.
SBATCH = """\
#!/bin/bash
cp "$1" "$MOCK/script"
export SLURM_JOB_ID=7 SLURM_ARRAY_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=1 SLURM_JOB_NUM_NODES=1
errors=$(sed -n 's/^#SBATCH --error=//p' "$1")
n=0
for fate in $FATES; do
    log=${errors//%A/7}; log=${log//%a/$n}; log=${log//%t/0}
    mkdir -p "$(dirname "$log")"
    case $fate in
        RUN | SIGNAL) FATE=$fate SLURM_ARRAY_TASK_ID=$n bash "$MOCK/script" >"$log" 2>&1 & ;;
        *) echo "slurmstepd: $fate" >"$log"; echo "7_$n|$fate|node" >>"$MOCK/states" ;;
    esac
    n=$((n + 1))
done
echo "Submitted batch job 7"
"""
SRUN = """\
#!/bin/bash
while [[ $1 == --* ]]; do [[ $1 == --unbuffered ]] || shift; shift; done
"$@" &
if [[ $FATE == SIGNAL ]]; then
    until [[ -n $(ls "$MOCK/marks") ]]; do sleep 0.05; done
    kill -USR2 $!
fi
wait
"""
SACCT = """\
#!/bin/bash
echo "JobID|State|NodeList"; cat "$MOCK/states"
"""


@pytest.fixture
def slurm(cli, toys, in_process, tmp_path, monkeypatch):
    (tmp_path / "marks").mkdir()
    (tmp_path / "states").touch()
    for name, text in {"sbatch": SBATCH, "srun": SRUN, "sacct": SACCT}.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("MOCK", str(tmp_path))

    def run(fates, *arguments):
        monkeypatch.setenv("FATES", fates)
        launcher = "hydra/launcher=submitit_slurm", "hydra.launcher.timeout_min=5"
        return cli("run", "-m", *toys, f"model.marks='{tmp_path}/marks'", *launcher, *arguments)

    return run


def test_a_lost_task_is_one_row_and_a_time_limit_keeps_its_log(slurm, records):
    status, _, err = slurm("NODE_FAIL TIMEOUT SIGNAL RUN", "model.act=die,quit,hang,null")
    found = {record.params["act"]: record for record in records()}
    statuses = {act: record.status for act, record in found.items()}
    assert statuses == {"die": "failed", "quit": "timeout", "hang": "timeout", None: "ok"}, err
    assert status == 1 and len(records()) == 4 and "NODE_FAIL" in found["die"].error
    for act, words in {"quit": "slurmstepd: TIMEOUT", "hang": "hanging"}.items():
        assert words in Path("results", "runs", found[act].id, "log.txt").read_text()
    assert "gpus" not in Path("script").read_text()


@pytest.mark.parametrize(
    ("asked", "line"), [([], "gpus-per-node=1"), (["hydra.launcher.gres=gpu:2"], "gres=gpu:2")]
)
def test_cuda_asks_for_a_gpu_unless_the_user_has(slurm, asked, line):
    assert slurm("FAILED FAILED", "seed=0,1", "hardware=cuda", *asked)[0] == 1
    assert [each for each in Path("script").read_text().splitlines() if " --g" in each] == [
        f"#SBATCH --{line}"
    ]
