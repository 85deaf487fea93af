"""Hands a sweep to the launcher that ``hydra/launcher`` names.

The launcher runs in a worker process, so that all it starts on this machine ends with the command. Each of
its tasks runs one case as a plain sweep would, and leaves a copy of the record in the sweep's folder.
"""

import os
import pickle
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

from hydra.core.global_hydra import GlobalHydra

from mlbench.config import overrides, tasks
from mlbench.config.compose import Composer
from mlbench.config.overrides import Setting, Sweep
from mlbench.runner.job import Job
from mlbench.runner.process import Worker, import_path
from mlbench.schema import Result, UserError
from mlbench.spelling import unknown

EXTRAS = {"joblib": "joblib", "submitit_local": "submitit", "submitit_slurm": "submitit", "ray": "ray"}
LOOK_SECONDS = 0.2
RAY_ADDRESS = "hydra.launcher.ray.init.address"
# Without an address Ray starts afresh. Left alone, it would listen to the network and report its usage.
PRIVATE_RAY = [f"{RAY_ADDRESS}=local", "++hydra.launcher.ray.init.include_dashboard=false"]
PRIVATE_RAY_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback only, on Linux too
    "RAY_process_group_cleanup_enabled": "0",  # its workers stay in the guarded group
    "RAY_worker_niceness": "0",  # a case is timed at the usual priority
}


def launcher(composer: Composer, sweep: Sweep) -> "Launcher | None":
    """From the ``hydra`` settings, of which only the launcher's mean anything here."""
    if key := overrides.swept_key(sweep):
        raise UserError(f"{key} takes one value")
    if not (settings := [values[0] for values in sweep.values()]):
        return None
    for setting in settings:
        if setting.key != "hydra/launcher" and not setting.key.startswith("hydra.launcher."):
            raise unknown("key", setting.key, ["hydra/launcher", "hydra.launcher.SETTING"])
    name = next((str(setting.value) for setting in settings if setting.key == "hydra/launcher"), "basic")
    installed = GlobalHydra.instance().config_loader().get_group_options("hydra/launcher")
    own = composer.folder and (composer.folder / "hydra" / "launcher" / f"{name}.yaml").exists()
    if name in EXTRAS and name not in installed:
        advice = f"run pip install '.[{EXTRAS[name]}]' in the checkout"
        raise UserError(f"hydra/launcher={name} needs an extra: {advice}")
    if name not in installed and not own:
        raise unknown("launcher", name, dict.fromkeys([*installed, *EXTRAS]))
    keys = [
        f"hydra.launcher.{key}" for key in composer.hydra_config([f"hydra/launcher={name}"]).hydra.launcher
    ]
    for setting in settings:
        if setting.key.count(".") == 2 and setting.key not in keys and not setting.prefix:
            raise unknown("key", setting.key, keys[1:])
    composer.hydra_config(list(map(str, settings)))
    return None if name == "basic" else Launcher(name, settings, composer.folder)


@dataclass
class Launcher:
    name: str
    settings: list[Setting]
    config_dir: Path | None

    @property
    def here(self) -> bool:
        return self.name in ("joblib", "submitit_local") or self._is_private_ray

    @property
    def _is_private_ray(self) -> bool:
        has_address = "RAY_ADDRESS" in os.environ or any(each.key == RAY_ADDRESS for each in self.settings)
        return self.name == "ray" and not has_address

    def launch(self, jobs: list[Job]) -> Iterator[Result]:
        """The records, as they arrive. Raises UserError at the end if the launcher itself broke down."""
        sweeps = jobs[0].results_dir / "sweeps"
        sweeps.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=f"{self.name}-", dir=sweeps))
        tasks.leave_jobs(folder, jobs, import_path())
        arguments, environment = list(map(str, self.settings)), dict(os.environ)
        if self._is_private_ray:
            arguments, environment = PRIVATE_RAY + arguments, PRIVATE_RAY_ENVIRONMENT | environment
        on_gpu = [job.case.hardware.device == "cuda" for job in jobs]
        waiting = {job.identity for job in jobs}
        try:
            with Worker.spawn("mlbench-launcher", environment) as host:
                host.submit(tasks.run_all, folder, on_gpu, arguments, self.config_dir)
                ending = None
                while ending is None:
                    ending, records = _news(host, folder)
                    for record in records:
                        if record.identity in waiting:
                            waiting.remove(record.identity)
                            yield record
        finally:
            shutil.rmtree(folder / "jobs", ignore_errors=True)  # a task that is still queued will do nothing
        if waiting:
            raise UserError(
                f"the {self.name} launcher left {len(waiting)} of {len(jobs)} cases unfinished ({ending}). "
                f"Its logs are in {folder}"
            )
        shutil.rmtree(folder, ignore_errors=True)


def _news(host: Worker, folder: Path) -> tuple[str | None, list[Result]]:
    """How the launcher ended, if it has, and records. It returns all of its own only at the end."""
    ending, records = None, []
    host.deadline = monotonic() + LOOK_SECONDS
    try:
        with suppress(TimeoutError):
            ending, records = host.result()
    except ChildProcessError as death:
        ending = str(death)
    for file in (folder / "done").glob("*.record"):
        records.append(pickle.loads(file.read_bytes()))
        file.unlink()
    return ending, records
