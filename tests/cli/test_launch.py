from concurrent.futures.process import BrokenProcessPool
from types import SimpleNamespace

from hydra.core.plugins import Plugins

from mlbench.config import tasks
from mlbench.config.plan import plan_command
from mlbench.runner.supervisor import Supervisor


def test_a_worker_of_joblib_that_dies_costs_one_case(tmp_path, monkeypatch, in_process):
    plan = plan_command(["model=bayes", "dataset=iris", "seed=range(4)", f"results_dir={tmp_path}"], True)
    store, folder = plan.jobs[0].store, tmp_path / "sweep"
    folder.mkdir()
    tasks.leave_jobs(folder, plan.jobs, [])

    def launch(overrides, first):
        """As joblib with two workers: the death of task 1 takes the next one with it."""
        numbers, endings = [int(override.partition("=")[2]) for [override] in overrides], []
        for place, number in enumerate(numbers):
            if number == 1:
                for lost in numbers[place : place + 2]:
                    (folder / f"{lost}.run").write_text(str(store.new_run(plan.jobs[lost].identity)))
                raise BrokenProcessPool
            endings.append(SimpleNamespace(return_value=tasks.task(folder, number)))
        return endings

    monkeypatch.setattr(Plugins, "instantiate_launcher", lambda *_: SimpleNamespace(launch=launch))
    monkeypatch.setattr(tasks, "log_to", lambda path: None)
    with Supervisor() as supervisor:
        monkeypatch.setattr(tasks, "_supervisor", lambda: supervisor)
        ending, records = tasks.run_all(folder, [False] * 4, [], None)
    outcomes = sorted((record.seed, record.status) for record in records)
    assert (ending, outcomes) == ("finished", [(0, "ok"), (1, "failed"), (2, "ok"), (3, "ok")])
    assert len(list(store.runs.iterdir())) == len(store.records()) == 4
