"""``mlbench plot``: one figure, or all of them."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from mlbench.cli.output import write
from mlbench.config.groups import add_config_dir, options, user_folder
from mlbench.figures.catalogue import FIGURES, STILLS, picture_format
from mlbench.report.text import plain
from mlbench.schema import Unsupported, UserError
from mlbench.spelling import unknown

if TYPE_CHECKING:
    from mlbench.figures.source import Source
    from mlbench.runner.supervisor import Watcher

EPILOG = """\
figures:
{figures}

examples:
  mlbench plot boundaries model=svm,tree -o boundaries.pdf
  mlbench plot embedding dataset=iris
  mlbench plot pareto results_dir=results/reference
  mlbench plot all -o figures dataset.train_size=1000"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    figures = "\n".join(f"  {name:<19}{entry.about}" for name, entry in FIGURES.items())
    parser.description = "Draw a figure from saved models and records, running whatever is missing."
    parser.epilog = EPILOG.format(figures=figures)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument(
        "words", nargs="+", metavar="FIGURE|all [KEY=VALUE ...]", help="keys as for mlbench run"
    )
    parser.add_argument(
        "-o", "--output", metavar="PATH", help="a file or folder; default: results_dir/figures/"
    )
    parser.add_argument(
        "--format", choices=(*STILLS, "gif"), help="default: as the file's ending says, or else png"
    )
    parser.add_argument("--centre", "--center", metavar="CLASS", help="the middle class of constrained_mds")
    parser.add_argument("--metric", metavar="NAME", help="the same as metric=NAME")
    add_config_dir(parser)
    parser.usage = "mlbench plot FIGURE|all [-o PATH] [options] [KEY=VALUE ...]"


def main(args: argparse.Namespace) -> int:
    names = [word for word in args.words if "=" not in word and not word.startswith("~")]
    if len(names) > 1 and (folders := [n for n in names if n not in FIGURES and Path(n).is_dir()]):
        raise UserError(f"to draw the records in {folders[0]}, write results_dir={folders[0]}")
    if len(names) != 1:
        raise UserError(f"name one figure, or all, not {len(names)}: {', '.join(names or FIGURES)}")
    if names[0] not in (*FIGURES, "all"):
        raise unknown("figure", names[0], [*FIGURES, "all"])
    everything = names == ["all"]
    targets = _targets(names[0], args.output, args.format)
    if args.centre is not None and not any(FIGURES[name].centred for name in targets):
        raise UserError("--centre applies only to constrained_mds")

    from mlbench.figures.render import render

    status = 0
    overrides = [word for word in args.words if word not in names]
    if args.metric:
        overrides.append(f"metric={args.metric}")
    selection = _suite_selection(overrides, args.config_dir)
    overrides = [word for word in overrides if word.partition("=")[0] not in selection]
    with sourcing(overrides, args.config_dir) as source:
        source = replace(source, centre=args.centre, lenient=everything, selection=selection)
        if everything and not selection:
            source.data("mnist")  # data that cannot be read is one error, not one for each figure
        for name, (path, kind) in targets.items():
            try:
                picture = render(name, source, kind)
            except Unsupported as reason:
                if not everything:
                    raise Unsupported(f"cannot draw {name}: {reason}") from reason
                say(f"Skipped {name}: {reason}")
            except UserError as error:
                if not everything:
                    raise
                say(f"Failed to draw {name}: {error}")
                status = 1
            else:
                path = path if args.output else source.results_dir / "figures" / path
                write(picture, path)
                print(plain(path), flush=True)
    return status


def _suite_selection(overrides: list[str], config_dir: str | None) -> dict[str, str]:
    """``suite=`` and a ``dataset=`` that no config defines, which choose among a suite's records."""
    typed, selection = dict(word.partition("=")[::2] for word in overrides), {}
    if "suite" in typed:
        path = Path(typed["suite"]).expanduser().resolve()
        selection["suite"] = path.stem if path.suffix.lower() in (".yaml", ".yml") else path.name
    if "dataset" in typed and typed["dataset"] not in options("dataset", user_folder(config_dir)):
        selection["dataset"] = typed["dataset"]
    return selection


def say(words: str) -> None:
    print(plain(words), file=sys.stderr)


def sourcing(overrides: list[str], config_dir: str | None) -> AbstractContextManager["Source"]:
    """A figure's source that shows its progress in the terminal."""
    from mlbench.config.figures import figure_source

    return figure_source(overrides, config_dir, say, _running)


@contextmanager
def _running(caption: str) -> Iterator["Watcher"]:
    from mlbench.cli.display import Display

    say(f"Running {caption}")
    with Display() as display:
        display.begin(caption)
        yield display.stage


def _targets(chosen: str, output: str | None, asked: str | None) -> dict[str, tuple[Path, str]]:
    """Each figure's file and format. With no ``output``, the file is a bare name."""
    path = Path(output or "").expanduser()
    is_folder = chosen == "all" or not output or output.endswith("/") or path.is_dir()
    if is_folder and path.exists() and not path.is_dir():
        raise UserError(f"{path} is a file, and the figures need a folder")
    if chosen == "all" and path.suffix.lower().removeprefix(".") in (*STILLS, "gif") and not path.is_dir():
        raise UserError(f"plot all takes a folder, not {path}; --format chooses the files' format")
    targets = {}
    for name in FIGURES if chosen == "all" else [chosen]:
        allowed = ("gif", *STILLS) if FIGURES[name].animated else STILLS
        if asked == "gif" and chosen != "all" and "gif" not in allowed:
            raise UserError(f"{name} is not animated: choose from {', '.join(STILLS)}")
        if is_folder:
            kind = asked if asked and asked in allowed else allowed[0]
            targets[name] = path / f"{name}.{kind}", kind
        else:
            targets[name] = path, picture_format(path, (asked,) if asked else allowed)
    return targets
