"""The ``mlbench`` command. Each subcommand is a module with ``add_arguments(parser)`` and ``main(args)``."""

import argparse
import gc
import os
import sys
from importlib import import_module

from mlbench import __version__
from mlbench.report.text import plain
from mlbench.schema import Unsupported, UserError
from mlbench.spelling import unknown

COMMANDS = {
    "choose": "find the right model for a table, and save it",
    "run": "run a case, a sweep (-m) or an experiment",
    "report": "show a results folder as a table or a page",
    "plot": "draw a figure",
    "explain": "say why a row got its class, or which columns matter",
    "predict": "label new rows with a saved model",
    "compare": "compare two results folders; exit 1 on a regression",
    "list": "list models, data sets, hardware, experiments and figures",
}
# Those that people try as options.
CONFIG_KEYS = ("model", "dataset", "suite", "metric", "positive", "seed", "tune", "calibrate", "timeout")
ABOUT = """\
What accuracy, size, time, online learning and explainability cost in each
classifier, on your data and your machine."""
EXAMPLES = """\
examples:
  mlbench choose churn.csv --target Churn
  mlbench run model=artmap dataset=mnist
  mlbench run -m model=artmap model.rho=0.85,0.905,0.95
  mlbench run experiment=figure6
  mlbench report --format html -o report.html"""


def main(argv: list[str] | None = None) -> int:
    """Returns the exit status: 1 for a failure, 2 for bad input and 130 after Ctrl-C."""
    if argv is None:  # the process is ours: frequent collections would only slow its imports
        gc.set_threshold(100_000)
    try:
        status = _dispatch(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
        return status
    except SystemExit as stop:  # from argparse
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    except BrokenPipeError:  # the reader, such as head, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, Unsupported) as error:
        return _fail(str(error), 2)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 2)
    except MemoryError:
        return _fail("out of memory", 1)


def _dispatch(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "mlbench", description=ABOUT, epilog=EXAMPLES, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--version", action="version", version=f"mlbench {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    parsers = {name: commands.add_parser(name, help=about) for name, about in COMMANDS.items()}
    if (place := _command_position(argv)) is None:
        parser.parse_args(argv or ["--help"])  # prints the help, the version or an error, and exits
        return 2
    name = argv[place]
    command = import_module(f"mlbench.cli.{name}")  # only this one, so that the others cost no time
    command.add_arguments(parsers[name])
    return command.main(_parsed(parsers[name], argv[:place] + argv[place + 1 :]))


def _parsed(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    args, extra = parser.parse_known_intermixed_args(words)
    if extra:
        key = extra[0].removeprefix("--").partition("=")[0]
        is_key = hasattr(args, "overrides") and key in CONFIG_KEYS
        advice = f". {key} is a config key: write {key}=VALUE" if is_key else ""
        parser.error(f"unrecognized arguments: {' '.join(extra)}{advice}")
    return args


def _command_position(argv: list[str]) -> int | None:
    """Options may come before the command, so a word that follows one may be its value."""
    places = [i for i, word in enumerate(argv) if word in COMMANDS]
    for i, word in enumerate(argv):
        if word.startswith("-") or (i and argv[i - 1].startswith("-")):
            continue
        if word in COMMANDS:
            return i
        if places and places[0] < i:
            break
        raise unknown("command", word, COMMANDS, f" Try: mlbench run {word}" if "=" in word else "")
    return places[0] if places else None


def _fail(message: str, status: int) -> int:
    print(f"mlbench: {plain(message)}", file=sys.stderr)
    return status
