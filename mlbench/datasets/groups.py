"""Decides which rows must stay on one side of a split: a named group, a shared ID, or copies."""

from dataclasses import dataclass, field

import numpy as np

from mlbench.cells.layout import matching_columns
from mlbench.cells.table import Table
from mlbench.cells.wording import counted, listing
from mlbench.cells.words import Words
from mlbench.datasets.duplicates import connected
from mlbench.datasets.tables.identifiers import FEW_PEOPLE, has_repeats, names_people
from mlbench.schema import UserError

FEW_GROUPS = 5  # an ID with fewer values rather names kinds, such as regions
LARGEST_SHARE = 0.2


@dataclass
class Groups:
    """``codes`` has a number for each training row and then each test row; ``columns`` gave them."""

    codes: np.ndarray | None = None
    columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, codes: np.ndarray) -> bool:
        """Also keep together the rows that share one of ``codes``, unless that chains too many into one."""
        if self.codes is not None:
            parts = max(np.bincount(self.codes).max(), np.bincount(codes).max())
            codes = _merged(self.codes, codes)
            if np.bincount(codes).max() > max(2 * parts, LARGEST_SHARE * len(codes)) or not codes.any():
                return False
        self.codes = codes
        return True


def named_groups(tables: list[Table], name: str) -> Groups:
    """The groups of ``dataset.group``, in a training table and perhaps a test table."""
    words = _words(tables, name)
    train, test = np.split(words.codes, [len(tables[0])])
    if missing := int((words.codes < 0).sum()):
        raise UserError(
            f"dataset.group={name} is missing in {counted(missing, 'row')}, which could be anyone's"
        )
    if len(shared := np.intersect1d(train, test)):
        both = listing(words.values[code] for code in shared)
        raise UserError(f"dataset.group={name} must keep a group on one side, but both sides have {both}")
    note = f"Each of the {len(words.values):,} groups in {name} stays on one side of a split"
    return Groups(words.codes.astype(np.int64), [name], [note])


def shared_ids(tables: list[Table], names: list[str], classes: np.ndarray) -> Groups:
    """Groups from those of the ID columns ``names`` whose values several rows share.

    The ID that tells most about the class comes first, in case they cannot all be kept whole.
    """
    groups, found = Groups(), {}
    for name in names:
        if not has_repeats(tables[0].columns[name]):
            continue
        having = [table for table in tables if table.match([name])]
        codes = np.full(len(classes), -1)
        codes[: sum(map(len, having))] = _words(having, name).codes
        found[name] = np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)  # no ID: a row alone
    for name in sorted(found, key=lambda name: -_agreement(found[name], classes)):
        train, test = np.split(found[name], [len(tables[0])])
        sizes = np.bincount(train)
        if sizes.max() < 2:
            continue
        least = FEW_PEOPLE if names_people(name) else FEW_GROUPS
        if _can_be_split(train, classes[: len(train)], least) and groups.add(found[name]):
            groups.columns.append(name)
            groups.notes.append(
                f"Rows that share {name} stay on one side of a split ({np.count_nonzero(sizes):,} groups); "
                "dataset.group=false overrules this"
            )
            if both := int(np.isin(test, train).sum()):
                groups.notes.append(
                    f"In dataset.test_path, with the {name} of a training row: {counted(both, 'row')}"
                )
        else:
            groups.notes.append(
                f"Rows that share {name} are not kept together: it would leave too few groups"
            )
    return groups


def add_copies(groups: Groups, copies: np.ndarray, training_rows: int, kind: str) -> None:
    train, test = np.split(copies, [training_rows])
    fate = "kept on its side of a split" if groups.add(copies) else "in another group"
    counts = {
        f"{kind.capitalize()} of an earlier row, {fate}": len(train) - np.count_nonzero(np.bincount(train)),
        f"In dataset.test_path, {kind} of a training row": np.isin(test, train).sum(),
    }
    groups.notes += [f"{what}: {counted(int(count), 'row')}" for what, count in counts.items() if count]


def _words(tables: list[Table], name: str) -> Words:
    cells = [matching_columns(table, [name]).columns[name] for table in tables]
    return Words.of(*cells).without_missing().in_one_case(len(cells[0]))


def _pairs(codes: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each combination of group and class that occurs, and its count of rows."""
    keys, counts = np.unique(codes * (classes.max() + 1) + classes, return_counts=True)
    return *np.divmod(keys, classes.max() + 1), counts


def _agreement(codes: np.ndarray, classes: np.ndarray) -> float:
    """How many more rows have the class of another row of their group than chance would give."""
    group, _, counts = _pairs(codes, classes)
    others = np.bincount(codes)[group] - 1
    chance = ((np.bincount(classes) / len(classes)) ** 2).sum()
    return float((counts * ((counts - 1) / np.maximum(others, 1) - chance))[others > 0].sum())


def _can_be_split(codes: np.ndarray, classes: np.ndarray, least: int) -> bool:
    """Not if the groups are few, or are the classes themselves."""
    _, label, counts = _pairs(codes, classes)
    in_one_group = counts[np.bincount(label)[label] == 1].sum()
    sizes = np.bincount(codes)
    return bool(np.count_nonzero(sizes) >= least and 2 * max(in_one_group, sizes.max()) <= len(codes))


def _merged(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Rows share a number if a chain of shared ``first`` or ``second`` codes links them."""
    components = connected(first, first.max() + 1 + second, first.max() + second.max() + 2)
    return np.unique(components[first], return_inverse=True)[1]
