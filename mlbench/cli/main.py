"""The ``mlbench`` command. A subcommand's module is imported only when it is asked for."""

import os
import sys
from importlib import import_module

from mlbench import __version__
from mlbench.report.text import plain
from mlbench.schema import Unsupported, UserError

COMMANDS = {
    "run": "run a case, a sweep (-m) or an experiment",
    "report": "show a results folder as a table or a page",
    "plot": "draw a figure",
    "explain": "say why a test sample got its class",
    "predict": "label new rows with a saved model",
    "compare": "compare two results folders; exit 1 on a regression",
    "list": "list models, data sets, hardware, experiments and figures",
}
HELP = """\
usage: mlbench COMMAND [ARGUMENTS]

What accuracy, size, time, online learning and explainability cost in each
classifier, on your data and your machine.

commands:
{commands}

options:
  -h, --help  this text; after a command, that command's
  --version

examples:
  mlbench run model=artmap dataset=mnist
  mlbench run -m model=artmap model.rho=0.85,0.905,0.95
  mlbench run experiment=figure6
  mlbench report --format html -o report.html"""


def main(argv: list[str] | None = None) -> int:
    """Returns the exit status: 1 for a failure, 2 for bad input and 130 after Ctrl-C."""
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
    # Flags may come first, and so may a flag's value.
    for i, word in enumerate(argv):
        is_value = i > 0 and argv[i - 1] in ("--config-dir", "-cd", "-o", "--format", "--index", "--sort")
        if word == "--version":
            print(f"mlbench {__version__}")
            return 0
        if word.startswith("-") or is_value:
            continue
        if word not in COMMANDS:
            from mlbench.runner.spelling import unknown

            raise unknown("command", word, COMMANDS, f" Try: mlbench run {word}" if "=" in word else "")
        return import_module(f"mlbench.cli.{word}").main(argv[:i] + argv[i + 1 :])
    asked = not argv or bool({"-h", "--help"} & set(argv))
    commands = "\n".join(f"  {name:<9}{about}" for name, about in COMMANDS.items())
    print(HELP.format(commands=commands), file=sys.stdout if asked else sys.stderr)
    return 0 if asked else 2


def _fail(message: str, status: int) -> int:
    print(f"mlbench: {plain(message)}", file=sys.stderr)
    return status
