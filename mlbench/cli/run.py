"""``mlbench run``: one case, a sweep, a suite or an experiment, ending with its table."""

import argparse
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from mlbench.config.groups import add_config_dir
from mlbench.report.text import plain
from mlbench.schema import UserError

if TYPE_CHECKING:
    from mlbench.runner.sweep import Plan, Sweep

MOST_FILES = 20
EPILOG = """\
keys (`mlbench list` names the choices):
  model, dataset, features, protocol, hardware, experiment
  suite                         a folder of tables, a YAML list of them, or cc18
  metric, positive              what to go by, and the positive one of two classes
  model.KEY, dataset.KEY, ...   a setting of that choice, such as model.rho
  dataset.train_size, dataset.test_size, dataset.shuffle, dataset.folds
  hardware.threads, seed, evaluate=test|validation, results_dir, timeout
  tune, calibrate, refit, resume, save_model, train_accuracy   true or false
  hydra/launcher=joblib|submitit_local|submitit_slurm|ray

examples:
  mlbench run model=artmap dataset=mnist
  mlbench run -m model=artmap model.rho=0.85,0.905,0.95
  mlbench run -m dataset=file dataset.path=birds.csv dataset.target=species \\
      model=artmap,svm,forest tune=true
  mlbench run suite=tables/ model=logistic,boosting,artmap
  mlbench run experiment=figure6 resume=true"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = "Run one case, a sweep, a suite or an experiment, and show its table."
    parser.epilog = EPILOG
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over KEY=A,B,C or range(...)")
    parser.add_argument("--cfg", choices=["job"], help="print each case's config, and run nothing")
    add_config_dir(parser)


def main(arguments: argparse.Namespace) -> int:
    if arguments.cfg:
        import yaml

        print(yaml.safe_dump_all([job.config for job in _plan(arguments).jobs], sort_keys=False), end="")
        return 0
    from mlbench.runner.supervisor import Supervisor

    with terminate_as_interrupt(), Supervisor() as supervisor:  # first: its imports go on beside ours
        from mlbench.cli.display import Display
        from mlbench.runner.job import NOT_SAVED
        from mlbench.runner.sweep import Sweep

        sweep = Sweep(_plan(arguments))
        try:
            with Display() as display:
                sweep.run(supervisor, display, meanwhile=partial(import_module, "mlbench.report.terminal"))
        except (KeyboardInterrupt, UserError, OSError):
            supervisor.close()
            if records := sweep.records():
                _show(sweep)
                _say(f"{len(records)} of {len(sweep.jobs)} cases are recorded; resume=true runs the rest.")
            raise
    records = sweep.records()
    _show(sweep)
    unsaved = [record for record in records if NOT_SAVED in record.details and sweep.jobs[0].case.save_model]
    for record in unsaved:
        _say(f"{sweep.captions[record.identity]} was measured but not saved: {record.details[NOT_SAVED]}")
    status = int(bool(unsaved) or any(record.status in ("failed", "timeout") for record in records))
    if sweep.plan.figures and any(record.status == "ok" for record in records):
        from mlbench.cli.main import main as command

        for figure in sweep.plan.figures:
            status = command(["plot", figure, f"results_dir={_shown(sweep.jobs[0].results_dir)}"]) or status
    return status


def _plan(arguments: argparse.Namespace) -> "Plan":
    from mlbench.config.plan import plan_command

    return plan_command(arguments.overrides, arguments.multirun, arguments.config_dir)


def _show(sweep: "Sweep") -> None:
    from mlbench.report.sections import leading_ranking
    from mlbench.report.terminal import print_report
    from mlbench.runner.job import LOG_FILE, MODEL_FILE

    records, store = sweep.records(), sweep.jobs[0].store
    print_report(records, store, ranking=leading_ranking(records, False, None) is not None)
    sys.stdout.flush()
    for name, what in ((MODEL_FILE, "Saved model"), (LOG_FILE, "Log")):
        paths = [(record, store.folder(record.id) / name) for record in records]
        found = [(record, path) for record, path in paths if path.exists()]
        for record, path in found[:MOST_FILES]:
            _say(f"{what} of {sweep.captions[record.identity]}: {_shown(path)}")
        if len(found) > MOST_FILES:
            _say(f"... and {len(found) - MOST_FILES} more, each {name} beside its record")


def _shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _say(text: str) -> None:
    print(plain(text), file=sys.stderr)


@contextmanager
def terminate_as_interrupt() -> Iterator[None]:
    """So that a plain ``kill`` tidies up, as Ctrl-C does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
