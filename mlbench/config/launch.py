"""Hands a sweep to one of Hydra's launchers.

The launcher runs in a guarded child process, so that all it starts on this machine ends with the command.
Each of its tasks runs one case as a plain sweep would, and leaves a copy of the record in the sweep's folder.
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

from mlbench import atomic
from mlbench.config.compose import Composer, composing
from mlbench.config.overrides import Setting, quoted
from mlbench.runner import supervisor
from mlbench.runner.job import LOG_FILE, Job
from mlbench.runner.process import Child, connect, log_to
from mlbench.schema import Result, UserError
from mlbench.spelling import unknown

EXTRAS = {"joblib": "joblib", "submitit_local": "submitit", "submitit_slurm": "submitit", "ray": "ray"}
ON_THIS_MACHINE = ("basic", "joblib", "submitit_local")
QUIET = [
    "hydra/job_logging=none",
    "hydra/hydra_logging=none",
    "hydra.output_subdir=null",
    "hydra.sweep.subdir=.",
]
RAY_ADDRESS = "hydra.launcher.ray.init.address"
# Without an address Ray starts afresh. Left alone, it would listen to the network and report its usage.
PRIVATE_RAY = [f"{RAY_ADDRESS}=local", "++hydra.launcher.ray.init.include_dashboard=false"]
PRIVATE_RAY_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback only, on Linux too
    "RAY_process_group_cleanup_enabled": "0",  # its workers stay in the guarded group
    "RAY_worker_niceness": "0",  # a case is timed at the usual priority
}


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
    arguments, environment = [*QUIET, *map(str, settings)], dict(os.environ)
    if name == "ray" and "RAY_ADDRESS" not in environment and all(s.key != RAY_ADDRESS for s in settings):
        arguments, environment = PRIVATE_RAY + arguments, PRIVATE_RAY_ENVIRONMENT | environment
    waiting = {job.identity for job in jobs}
    try:
        with Child(__name__, environment) as child:
            child.send((folder, len(jobs), arguments, config_dir))
            ending = None
            while ending is None:
                ending, records = _news(child, folder)
                for record in records:
                    if record.identity in waiting:
                        waiting.remove(record.identity)
                        yield record
            with suppress(TimeoutExpired):
                child.process.wait(15)  # a launcher frees its shared memory as it exits
    finally:
        for file in folder.glob("*.job"):  # a task that is still in a cluster's queue will now do nothing
            file.unlink()
    if waiting:
        raise UserError(
            f"the {name} launcher left {len(waiting)} of {len(jobs)} cases unfinished ({ending}). "
            f"Its logs are in {folder}"
        )
    shutil.rmtree(folder, ignore_errors=True)


def _news(child: Child, folder: Path) -> tuple[str | None, list[Result]]:
    """How the launcher ended, if it has, and records. It returns all of its own only at the end."""
    try:
        ending, records = child.receive(0.2) or (None, [])
    except ChildProcessError as death:
        ending, records = str(death), []
    for file in (folder / "done").glob("*.record"):
        records.append(pickle.loads(file.read_bytes()))
        file.unlink()
    return ending, records


def _task(config: DictConfig) -> Result:
    folder = Path(config.sweep_folder)
    import_path, job = pickle.loads((folder / f"{config.job_number}.job").read_bytes())
    sys.path += [entry for entry in import_path if entry not in sys.path]
    record = supervisor.run(job)
    atomic.write(folder / "done" / f"{record.id}.record", pickle.dumps(record))
    return record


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
            results = launcher.launch(tasks, initial_job_idx=0)
            connection.send(("finished", [result.return_value for result in results]))  # or a task's error
    except Exception as error:
        traceback.print_exc()
        connection.send((f"{type(error).__name__}: {error}".partition("\n")[0], []))


if __name__ == "__main__":
    from mlbench.config import (
        launch as importable,  # so that _task is pickled by a name that other nodes know
    )

    importable._main()
