"""Prints each ratio as a row of a Markdown table. Exits 1 if a target is missed."""

import argparse
import sys
from importlib import import_module

from benchmarks.timing import Ratio
from mlbench import _core
from mlbench.models.base import count_threads

AREAS = ("artmap", "neighbors", "classic", "neural", "harness", "native_wide", "classic_wide", "commands")
HEADER = "| Work | Ours | Against | Its time | Ratio | Target | Note |\n|---|--:|---|--:|--:|--:|---|"


def duration(seconds: float) -> str:
    unit, size = next(((u, s) for u, s in (("s", 1), ("ms", 1e-3)) if seconds >= s), ("µs", 1e-6))
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def times(ratio: float) -> str:
    return f"{float(f'{ratio:.3g}'):,g}×"


def row(ratio: Ratio) -> str:
    target = "" if ratio.target is None else times(ratio.target) + ("" if ratio.met else " **missed**")
    cells = (
        ratio.name,
        duration(ratio.ours),
        ratio.peer_name,
        duration(ratio.peer),
        times(ratio.ratio),
        target,
    )
    return f"| {' | '.join(cells)} | {ratio.note} |"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "areas", nargs="*", metavar="AREA", help=f"some of {', '.join(AREAS)}; all by default"
    )
    areas = parser.parse_args().areas or AREAS
    if unknown := set(areas) - set(AREAS):
        parser.error(f"no such area: {', '.join(sorted(unknown))}")
    print(f"{count_threads(-1)} threads, {_core.simd()} kernels")
    missed = 0
    for area in areas:
        print(f"\n### {area}\n\n{HEADER}")
        for ratio in import_module(f"benchmarks.{area}").run():
            print(row(ratio), flush=True)
            missed += not ratio.met
    print(f"\nTargets missed: {missed}")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
