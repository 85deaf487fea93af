"""``mlbench explain``: why one test sample got its class."""

import argparse
import shutil
from pathlib import Path

from mlbench.cli.output import write
from mlbench.config.groups import add_config_dir
from mlbench.figures.catalogue import STILLS, picture_format

EPILOG = """\
examples:
  mlbench explain --index 8 model=artmap dataset=mnist -o why.png
  mlbench explain --index 0 model=tree dataset=file dataset.path=birds.csv \\
      dataset.target=species"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = "Say why a test sample got its class. The model is trained first unless it is saved."
    parser.epilog = EPILOG
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="as for mlbench run")
    parser.add_argument(
        "--index", type=int, required=True, metavar="N", help="the test sample, counted from 0"
    )
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="also draw it: .png, .svg or .pdf")
    add_config_dir(parser)


def main(args: argparse.Namespace) -> int:
    kind = args.output and picture_format(args.output, STILLS)

    from mlbench.cli.plot import sourcing
    from mlbench.figures.explain.account import Account
    from mlbench.figures.explain.text import lines

    with sourcing(args.overrides, args.config_dir) as source:
        account = Account.of(source, args.index)
    print("\n".join(lines(account, max(40, shutil.get_terminal_size().columns))))
    if kind:
        from mlbench.figures.explain.picture import draw
        from mlbench.figures.render import still

        write(still(lambda: draw(account), kind), args.output)
    return 0
