"""Hands a sweep to one of Hydra's launchers.

The launcher runs in a guarded child process, so that all it starts on this machine ends with the command.
Each of its tasks runs one case as a plain sweep would, and leaves the record's id in the sweep's folder.
"""

import os
import pickle
import shutil
import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from subprocess import TimeoutExpired

from hydra.core.global_hydra import GlobalHydra
from omegaconf import DictConfig

from mlbench.cli.config import Composer, composing
from mlbench.cli.overrides import Setting, quoted
from mlbench.runner import supervisor
from mlbench.runner.job import LOG_FILE, Job
from mlbench.runner.process import Child, connect, log_to
from mlbench.runner.spelling import unknown
from mlbench.schema import Result, UserError

EXTRAS = {"joblib": "joblib", "submitit_local": "submitit", "submitit_slurm": "submitit", "ray": "ray"}
ON_THIS_MACHINE = ("basic", "joblib", "submitit_local")
QUIET = [
    "hydra/job_logging=none",
    "hydra/hydra_logging=none",
    "hydra.output_subdir=null",
    "hydra.sweep.subdir=.",
]
# Left alone, Ray opens a web server and reports usage to its makers.
RAY_DEFAULTS = ["++hydra.launcher.ray.init.include_dashboard=false"]
RAY_ENVIRONMENT = {"RAY_USAGE_STATS_ENABLED": "0"}


def launcher_name(composer: Composer, settings: list[Setting]) -> str:
    """Checks the ``hydra`` settings, of which only the launcher's mean anything here."""
    for setting in settings:
        if setting.key != "hydra/launcher" and not setting.key.startswith("hydra.launcher."):
            raise unknown("key", setting.key, ["hydra/launcher", "hydra.launcher.SETTING"])
    name = next((str(setting.value) for setting in settings if setting.key == "hydra/launcher"), "basic")
    if settings:
        installed = GlobalHydra.instance().config_loader().get_group_options("hydra/launcher")
        own = composer.folder and (composer.folder / "hydra" / "launcher" / f"{name}.yaml").exists()
        if name in EXTRAS and name not in installed:
            extra = EXTRAS[name]
            raise UserError(
                f"hydra/launcher={name} needs an extra: run pip install '.[{extra}]' in the checkout"
            )
        if name not in installed and not own:
            raise unknown("launcher", name, dict.fromkeys([*installed, *EXTRAS]))
        keys = [
            f"hydra.launcher.{key}"
            for key in composer.hydra_config([f"hydra/launcher={name}"]).hydra.launcher
        ]
        for setting in settings:
            if setting.key.count(".") == 2 and setting.key not in keys and not setting.prefix:
                raise unknown("key", setting.key, keys[1:])
        composer.hydra_config(list(map(str, settings)))
    return name


def launch(jobs: list[Job], name: str, settings: list[Setting], config_dir: Path | None) -> Iterator[Result]:
    """The records, as they arrive. Raises UserError at the end if the launcher lost any case."""
    sweeps = jobs[0].results_dir / "sweeps"
    sweeps.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=sweeps))
    (folder / "done").mkdir()
    for number, job in enumerate(jobs):
        (folder / f"{number}.job").write_bytes(pickle.dumps((sys.path, job)))
    arguments = [*QUIET, *(RAY_DEFAULTS if name == "ray" else []), *map(str, settings)]
    waiting = dict(enumerate(jobs))
    with Child(__name__, RAY_ENVIRONMENT | dict(os.environ)) as child:
        child.send((folder, len(jobs), arguments, config_dir))
        ending = None
        while ending is None:
            try:
                ending = child.receive(0.2)
            except ChildProcessError as death:
                ending = str(death)
            for mark in sorted((folder / "done").iterdir()):
                number_text, _, id = mark.name.partition("-")
                job = waiting.pop(int(number_text))
                yield next(record for record in job.store.find(job.identity) if record.id == id)
                mark.unlink()
        with suppress(TimeoutExpired):
            child.process.wait(15)  # a launcher frees its shared memory as it exits
    if waiting:
        raise UserError(
            f"the {name} launcher left {len(waiting)} of {len(jobs)} cases unfinished ({ending}). "
            f"Its logs are in {folder}; resume=true runs the rest"
        )
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        sweeps.rmdir()


def _task(config: DictConfig) -> None:
    folder = Path(config.sweep_folder)
    import_path, job = pickle.loads((folder / f"{config.job_number}.job").read_bytes())
    sys.path += [entry for entry in import_path if entry not in sys.path]
    record = supervisor.run(job)
    (folder / "done" / f"{config.job_number}-{record.id}").touch()


def _main() -> None:
    from hydra._internal.callbacks import Callbacks  # HydraContext needs one, and it has no public name
    from hydra.core.plugins import Plugins
    from hydra.types import HydraContext

    connection = connect()
    folder, count, arguments, config_dir = connection.recv()
    log_to(folder / LOG_FILE)
    try:
        with composing(config_dir) as composer:
            config = composer.hydra_config([*arguments, f"hydra.sweep.dir={quoted(str(folder))}"])
            context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(config))
            launcher = Plugins.instance().instantiate_launcher(context, _task, config)
            tasks = [[f"+sweep_folder={quoted(str(folder))}", f"+job_number={n}"] for n in range(count)]
            for result in launcher.launch(tasks, initial_job_idx=0):
                _ = result.return_value  # raises what the task raised
        connection.send("it reported no error")
    except Exception as error:
        traceback.print_exc()
        connection.send(f"{type(error).__name__}: {str(error).strip().splitlines()[0] if str(error) else ''}")


if __name__ == "__main__":
    from mlbench.cli import launch as importable  # so that _task is pickled by a name that other nodes know

    importable._main()
