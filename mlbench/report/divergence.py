"""The point on which two fits of a tree or forest disagree, with each tree's way to its answer."""

from collections.abc import Iterator
from typing import Any

from mlbench.report.document import Column, Table
from mlbench.results.record import is_number
from mlbench.results.row import Row


def divergence_table(rows: list[Row]) -> Table:
    """Of several runs, the first that found such a point."""
    cells = []
    for row in rows:
        for record in row.records:
            if lines := list(_lines(record.details.get("divergent_point"))):
                run = f" seed={record.seed}" + ("" if record.fold is None else f" fold={record.fold}")
                label = row.label + (run if len(row.records) > 1 else "")
                cells += [["" if i else label, *line] for i, line in enumerate(lines)]
                break
    columns = [Column(title, numeric=False) for title in ("Model", "Answer", "The point, then each path")]
    return Table("A point on which two fits disagree", columns, cells)


def _lines(point: Any) -> Iterator[tuple[str, str]]:
    match point:
        case {"values": list(values), "labels": [first, second]} if all(map(is_number, values)):
            given = point.get("features")
            names = {i: f"x{i}" for i in range(len(values))}
            names |= dict(enumerate(given)) if isinstance(given, list) else {}
            yield "", ", ".join(f"{names[i]} = {value:.6g}" for i, value in enumerate(values))
            match point.get("paths"):
                case [list(one), list(other)]:
                    yield f"1: {first}", _path(one, names)
                    yield f"2: {second}", _path(other, names)
                case _:
                    yield from ((f"1: {first}", ""), (f"2: {second}", ""))


def _path(splits: list[Any], names: dict[int, str]) -> str:
    tests = []
    for split in splits:
        match split:
            case {"feature": int(i), "threshold": limit, "below": below} if i in names and is_number(limit):
                tests.append(f"{names[i]} {'≤' if below else '>'} {limit:.6g}")
    return ", then ".join(tests)
