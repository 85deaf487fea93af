"""Prints each area's ratios as a Markdown table. Exits 1 if a target is missed."""

import argparse
import pkgutil
import sys
from collections import defaultdict
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from benchmarks.timing import Ratio, Score, Skipped
from mlbench import _core
from mlbench.models.common.base import count_threads

AREAS = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
AREAS = [name for name in AREAS if name != "timing" and not name.startswith("_")]


def duration(seconds: float) -> str:
    unit, size = next(((u, s) for u, s in (("s", 1), ("ms", 1e-3)) if seconds >= s), ("µs", 1e-6))
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def times(ratio: float) -> str:
    return f"{float(f'{ratio:.3g}'):,g}×"


def line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def long_table(ratios: list[Ratio]) -> Iterator[str]:
    yield line("Work", "Ours", "Against", "Its time", "Ratio", "Target", "Note")
    yield "|---|--:|---|--:|--:|--:|---|"
    for each in ratios:
        target = "" if each.target is None else times(each.target) + ("" if each.met else " **missed**")
        seconds = duration(each.ours), each.peer_name, duration(each.peer)
        yield line(each.name, *seconds, times(each.ratio), target, each.note)


def wide_table(ratios: list[Ratio]) -> Iterator[str]:
    """A column for each task, which ends a name. Ratios under their target, or else under 1, are bold."""
    rows: dict[str, dict[str, Ratio]] = defaultdict(dict)
    for each in ratios:
        work, task = each.name.rsplit(", ", 1)
        rows[work][task] = each
    tasks = list(dict.fromkeys(task for row in rows.values() for task in row))
    yield line("Work", "Against", *map(str.capitalize, tasks))
    yield "|---|---|" + "--:|" * len(tasks)

    def cell(each: Ratio) -> str:
        bold = "**" * (each.ratio < (each.target or 1))
        return f"{duration(each.ours)}, {bold}{times(each.ratio)}{bold}"

    for work, row in rows.items():
        peers = ", ".join(dict.fromkeys(each.peer_name for each in row.values()))
        yield line(work, peers, *(cell(row[task]) if task in row else "" for task in tasks))


def score_table(scores: list[Score]) -> Iterator[str]:
    yield line("Measure", "Value", "Target", "Note")
    yield "|---|--:|---|---|"
    for each in scores:
        target = ""
        if each.target is not None:
            target = f"{'≤' if each.at_most else '≥'} {each.target:,.5g} {each.against}".rstrip()
        yield line(each.name, f"{each.value:,.5g}", target + ("" if each.met else " **missed**"), each.note)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"of {', '.join(AREAS)}; all by default")
    areas = parser.parse_args().areas or AREAS
    if unknown := set(areas) - set(AREAS):
        parser.error(f"no such area: {', '.join(sorted(unknown))}")
    print(f"{count_threads(-1)} threads, {_core.simd()} kernels")
    missed = 0
    for area in areas:
        print(f"\n### {area}\n", flush=True)
        try:
            rows = list(import_module(f"benchmarks.{area}").run())
        except Skipped as reason:
            print(f"Skipped: {reason}")
            continue
        if ratios := [row for row in rows if isinstance(row, Ratio)]:
            print(*(wide_table if area.endswith("_wide") else long_table)(ratios), "", sep="\n", flush=True)
        if scores := [row for row in rows if isinstance(row, Score)]:
            print(*score_table(scores), "", sep="\n", flush=True)
        missed += sum(not row.met for row in rows)
    print(f"\nTargets missed: {missed}")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
