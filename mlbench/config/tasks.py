"""A launcher's side of a sweep: a task for each job, and a record for each task that is lost.

Hydra's launchers give up at the first lost task. So submitit and Ray are driven here, with the settings of
their Hydra launchers, and only the others go through Hydra.
"""

import atexit
import os
import pickle
import shutil
import signal
import subprocess
import time
import traceback
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from omegaconf import DictConfig, OmegaConf

from mlbench import atomic
from mlbench.config.compose import composing
from mlbench.config.overrides import quoted
from mlbench.runner.job import LOG_FILE, Job
from mlbench.runner.process import extend_path, log_to
from mlbench.runner.supervisor import Supervisor
from mlbench.schema import Result, Status, UserError

QUIET = [
    "hydra/job_logging=none",
    "hydra/hydra_logging=none",
    "hydra.output_subdir=null",
    "hydra.sweep.subdir=.",
]
SQUEUE_SECONDS = 15
ENDED = ("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "TIMEOUT")
TIME_LIMIT = "stopped at the task's time limit, hydra.launcher.timeout_min"


def leave_jobs(folder: Path, jobs: list[Job], import_path: list[str]) -> None:
    """A DataFrame that the jobs share is written once."""
    for part in ("jobs", "done"):
        (folder / part).mkdir()
    for number, job in enumerate(jobs):
        if (data := job.case.dataset.payload) and not (file := folder / "jobs" / data.digest).exists():
            file.write_bytes(data.pickled)
        (folder / "jobs" / str(number)).write_bytes(pickle.dumps((import_path, job.without_data())))


def _job(folder: Path, number: int) -> Job:
    import_path, job = pickle.loads((folder / "jobs" / str(number)).read_bytes())
    extend_path(import_path)
    if data := job.case.dataset.payload:
        data.pickled = (folder / "jobs" / data.digest).read_bytes()
    return job


@cache
def _supervisor() -> Supervisor:
    """One serves all the tasks that this process is given."""
    supervisor = Supervisor()
    atexit.register(supervisor.close)
    return supervisor


def task(folder: Path, number: int) -> Result:
    job = _job(folder, number)
    run = job.store.new_run(job.identity)
    atomic.write(folder / f"{number}.run", str(run))
    try:
        job.check_code()
    except UserError as error:
        return _report(folder, _record_loss(folder, number, "failed", str(error)))
    return _report(folder, _supervisor().run(job, folder=run))


def _report(folder: Path, record: Result) -> Result:
    atomic.write(folder / "done" / f"{record.id}.record", pickle.dumps(record))
    return record


def _run_folder(folder: Path, number: int) -> Path | None:
    """Where the task's record goes, if the task has begun."""
    note = folder / f"{number}.run"
    return Path(note.read_text("utf-8")) if note.exists() else None


def _saved_record(folder: Path, number: int) -> Result | None:
    job, run = _job(folder, number), _run_folder(folder, number)
    return next((record for record in job.store.find(job.identity) if run and record.id == run.name), None)


def _record_loss(folder: Path, number: int, status: Status, cause: str, log: str = "") -> Result:
    """The record of a task that gave none. It goes beside the case's log, if the task began."""
    if saved := _saved_record(folder, number):  # it was lost only afterwards
        return saved
    job = _job(folder, number)
    run = _run_folder(folder, number) or job.store.new_run(job.identity)
    run.mkdir(exist_ok=True)
    with (run / LOG_FILE).open("a", encoding="utf-8") as file:
        file.write(log)
    record = job.blank_record(run.name)
    record.status, record.error = status, cause
    job.save(record, None)
    return record


def run_all(
    folder: Path, on_gpu: list[bool], arguments: list[str], config_dir: Path | None
) -> tuple[str, list[Result]]:
    """How the launcher ended, and its records. ``on_gpu`` has an entry for each job."""
    log_to(folder / LOG_FILE)
    try:
        with composing(config_dir) as composer:
            config = composer.hydra_config([*QUIET, *arguments, f"hydra.sweep.dir={quoted(str(folder))}"])
            settings: Any = OmegaConf.to_container(config.hydra.launcher, resolve=True)
            match settings.pop("_target_").rpartition(".")[2]:
                case "SlurmLauncher" | "LocalLauncher" as name:
                    records = _through_submitit(
                        name.removesuffix("Launcher").lower(), settings, folder, on_gpu
                    )
                case "RayLauncher":
                    records = _through_ray(settings["ray"], folder, on_gpu)
                case _:
                    records = _through_hydra(config, folder, list(range(len(on_gpu))))
            return "finished", list(records)
    except Exception as error:
        traceback.print_exc()
        return f"{type(error).__name__}: {error}".partition("\n")[0], []


def _through_submitit(
    cluster: str, settings: dict[str, Any], folder: Path, on_gpu: list[bool]
) -> Iterator[Result]:
    import submitit
    from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf

    logs = settings.pop("submitit_folder")
    retries = {"slurm_max_num_timeout": settings.pop("max_num_timeout")} if cluster == "slurm" else {}
    common = vars(BaseQueueConf()).keys()
    wants_gpu = any(value and ("gpus" in key or key == "gres") for key, value in settings.items())
    queued: dict[int, Any] = {}
    for gpu in set(on_gpu):  # a job array for each
        asked = settings | ({"gpus_per_node": 1} if gpu and cluster == "slurm" and not wants_gpu else {})
        executor = submitit.AutoExecutor(logs, cluster, **retries)
        executor.update_parameters(**{k if k in common else f"{cluster}_{k}": v for k, v in asked.items()})
        numbers = [number for number, wanted in enumerate(on_gpu) if wanted == gpu]
        function = _Requeued() if any(retries.values()) else _timed_task
        queued |= dict(
            zip(numbers, executor.map_array(function, [folder] * len(numbers), numbers), strict=True)
        )
    queue = _Queue()
    while queued:
        time.sleep(0.2)
        ended = queue.ended(queued.values()) if cluster == "slurm" else {}
        for number, job in [(n, job) for n, job in queued.items() if job.job_id in ended or job.done()]:
            del queued[number]
            if job.paths.result_pickle.exists() and not job.exception():
                yield job.results()[0]
                continue
            state = ended.get(job.job_id) or job.get_info().get("State", "lost").split()[0]
            cause = TIME_LIMIT if state == "TIMEOUT" else f"task {job.job_id} gave no result ({state})"
            status: Status = "timeout" if state == "TIMEOUT" else "failed"
            yield _report(folder, _record_loss(folder, number, status, cause, job.stderr() or ""))


class _Queue:
    """Asks squeue which tasks have ended. submitit asks only sacct, which needs Slurm's accounting."""

    def __init__(self) -> None:
        self._due = 0.0
        self._arrays: set[str] = set()  # those that squeue has listed: it does not see another cluster's

    def ended(self, jobs: Iterable[Any]) -> dict[str, str]:
        """The state of each, by id."""
        if time.monotonic() < self._due or not shutil.which("squeue"):
            return {}
        self._due = time.monotonic() + SQUEUE_SECONDS
        if not (ids := [job.job_id for job in jobs if job.state == "UNKNOWN"]):
            return {}
        command = [
            "squeue",
            "--noheader",
            "--array",
            "--states=all",
            "--format=%i %T",
            f"--user={os.getuid()}",
        ]
        if (reply := subprocess.run(command, capture_output=True, text=True)).returncode:
            return {}
        states = {id: state for id, _, state in (line.partition(" ") for line in reply.stdout.splitlines())}
        self._arrays |= {id.partition("_")[0] for id in states}
        # A task that is cancelled before it starts leaves no trace.
        known = {id: states.get(id, "CANCELLED") for id in ids if id.partition("_")[0] in self._arrays}
        return {id: state for id, state in known.items() if state in ENDED}


def _timed_task(folder: Path, number: int) -> Result:
    """Slurm signals before its time limit. submitit's handler then raises, unless it can requeue the task."""
    from submitit.core.utils import UncompletedJobError

    def handle(*arguments: Any) -> None:
        try:
            submitits(*arguments)
        except UncompletedJobError:
            _supervisor().expired = TIME_LIMIT

    _supervisor()
    submitits: Any = signal.signal(signal.SIGUSR2, handle)
    return task(folder, number)


class _Requeued:
    """A task that starts again at the time limit, ``hydra.launcher.max_num_timeout`` times."""

    __call__ = staticmethod(_timed_task)

    def checkpoint(self, *arguments: Any) -> Any:
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, *arguments)


def _through_ray(settings: dict[str, Any], folder: Path, on_gpu: list[bool]) -> Iterator[Result]:
    import ray

    ray.init(**settings["init"])
    try:
        if any(on_gpu) and not ray.cluster_resources().get("GPU") and not settings["remote"].get("num_gpus"):
            raise UserError("hardware=cuda needs a GPU, and this Ray cluster has none")
        remote = ray.remote(task)
        queued = {
            remote.options(**{"num_gpus": int(gpu), "max_retries": 0} | settings["remote"]).remote(
                folder, n
            ): n
            for n, gpu in enumerate(on_gpu)
        }
        while queued:
            [done], _ = ray.wait(list(queued))
            number = queued.pop(done)
            try:
                yield ray.get(done)
            except ray.exceptions.RayError as error:
                cause = f"Ray lost the task ({type(error).__name__})"
                yield _report(folder, _record_loss(folder, number, "failed", cause, f"{error}\n"))
    finally:
        ray.shutdown()


def _through_hydra(config: DictConfig, folder: Path, numbers: list[int]) -> Iterator[Result]:
    """When a worker of joblib dies, all running tasks are lost. Each then runs alone, to tell which."""
    from hydra.core.plugins import Plugins

    function = partial(_hydra_task, folder)
    launcher = Plugins.instance().instantiate_launcher(_hydra_context(config), function, config)
    try:
        endings = launcher.launch([[f"+job_number={number}"] for number in numbers], 0)
    except BrokenExecutor:
        if not (begun := {number: run for number in numbers if (run := _run_folder(folder, number))}):
            raise
        for number in begun:
            if record := _saved_record(folder, number):
                yield record
            elif len(numbers) == 1:
                yield _report(folder, _record_loss(folder, number, "failed", "its task's process died"))
            else:
                shutil.rmtree(begun[number], ignore_errors=True)
                yield from _through_hydra(config, folder, [number])
        if waiting := sorted(set(numbers) - set(begun)):
            yield from _through_hydra(config, folder, waiting)
        return
    for number, ended in zip(numbers, endings, strict=True):
        try:
            yield ended.return_value
        except Exception as error:
            yield _record_loss(folder, number, "failed", f"the task failed: {error}", traceback.format_exc())


def _hydra_task(folder: Path, config: DictConfig) -> Result:
    return task(folder, config.job_number)


def _hydra_context(config: DictConfig) -> Any:
    from hydra._internal.callbacks import Callbacks  # a launcher needs one, and it has no public name
    from hydra.types import HydraContext

    return HydraContext(GlobalHydra.instance().config_loader(), Callbacks(config))
