"""Tells the columns that name or number the rows from those that measure something.

In a file that was once sorted by class, such a column gives the class away, whatever the rows' order now.
"""

import re

import numpy as np
import pyarrow as pa

from mlbench.cells.table import Table, unnamed
from mlbench.datasets.tables.dates import sample_of, words_of

ID_NAME = re.compile(
    r"(?i:(.*[\W_]|user|customer|client|patient|subject|sample|passenger|record|row)?(id|uuid|guid)|"
    r"id[\W_].*|index|idx|row|row[\W_]?(no|num|number|names?)|#|no\.|unnamed: [0-9]+|__index_level_[0-9]+__)|"
    r".*[a-z](Id|ID)"
)
PERSON_NAME = re.compile(
    r"(patient|subject|subj|participant|respondent|customer|client|user|speaker|person|household|donor|student"
    r"|member|account|pid|uid|sid|mrn|usubj|employee|volunteer|individual|proband|paciente|paziente|sujeto)"
    r"( ?(id|no|nr|nbr|num|number|code|name|key|#))?"
)
STUDIED = re.compile("patient|subj|participant|speaker|volunteer|proband")  # a study may have only a few
# Names of things that have many rows each, and of kinds, of which a database also has IDs.
THING_NAME = re.compile(
    r"(animal|mouse|rat|cow|bird|player|driver|author|writer|case|session|recording|device|machine|engine|unit"
    r"|specimen|sample|slide|trial|run|batch|order|visit|encounter|file|video|image|name|e ?mail|hash)"
    r"( ?(id|no|nr|nbr|num|number|code|name|key|#))?"
)
KIND_NAME = re.compile(
    r".*\b(type|kind|status|category|gender|sex|race|level|method|source|reason|disposition|channel) ?id"
)
CODE_NAME = re.compile("zip|post|icd|diag|type|categ|model|code", re.IGNORECASE)  # kinds, not individuals
FRACTION = re.compile(r"-?[0-9]*[.,][0-9]*[1-9]0*")
FLAGS = {"0", "1", "true", "false", "yes", "no", "y", "n"}
SERIAL_NAME = re.compile(
    r"(?i:(.*[\W_])?(no\.?|nr\.?|num|number|#|code|key|serial|date|timestamp))|.*[a-z](No|Nr|Number|Code|Key)"
)
HEAD = 1000
SAMPLE = 200
FEW_ROWS = 10
FEW_PEOPLE = 3
SORTED_ROWS = 20
SURE_REPEATS = 7


def names_people(name: str) -> bool:
    return bool(PERSON_NAME.fullmatch(words_of(name)))


def names_things(name: str) -> bool:
    return bool(THING_NAME.fullmatch(words_of(name)))


def names_kinds(name: str) -> bool:
    return bool(KIND_NAME.fullmatch(words_of(name)))


def is_named_id(table: Table, name: str) -> bool:
    """Flags, such as has_id, are no IDs; nor are fractions under a name such as index or ID (mm).

    A name such as member needs many values, as do index, row and status_id. Row names, whose header R and
    pandas leave empty, never repeat.
    """
    is_person = names_people(name) and not ID_NAME.fullmatch(name)
    is_row_name = table.has_header and name == unnamed(0)
    if not (ID_NAME.fullmatch(name) or is_person or is_row_name):
        return False
    sample = [cell.lower().removesuffix(".0") for cell in sample_of(table.columns[name], SAMPLE)]
    distinct = set(sample)
    if len(distinct) == 2 and distinct <= FLAGS:
        return False
    if (names_kinds(name) or name.lower() in ("index", "row")) and 5 * len(distinct) <= len(sample):
        return False
    are_numbered = all(re.search("[0-9]", cell) for cell in distinct)
    least = FEW_PEOPLE if are_numbered and STUDIED.match(words_of(name)) else FEW_ROWS
    if (is_person and len(distinct) < least) or (is_row_name and len(distinct) < len(sample)):
        return False
    fractions = sum(bool(FRACTION.fullmatch(cell)) for cell in distinct)
    return name.lower().endswith("id") or 2 * fractions <= len(distinct)


def has_repeats(cells: pa.ChunkedArray) -> bool:
    cells = cells.drop_null()
    if cells.type == pa.string():
        return len(cells.unique()) < len(cells)
    return bool((np.diff(np.sort(cells.to_numpy())) == 0).any())


def are_whole(values: np.ndarray) -> bool:
    """Missing values aside."""
    return not any((np.abs(part - part.round()) > 0).any() for part in (values[:HEAD], values))


def numbers_the_rows(name: str, values: np.ndarray) -> bool:
    """Whether whole numbers repeat far less than measurements over their range would, or are so named.

    A few repeats, gaps and empty cells are allowed for, as real numberings have them.
    """
    head = values[:HEAD][np.isfinite(values[:HEAD])]
    if 5 * len(np.unique(head)) < 4 * len(head) or not are_whole(values):
        return False
    known = np.sort(values[np.isfinite(values)])
    steps = np.diff(known)
    repeats = int((steps == 0).sum())
    if len(known) < FEW_ROWS or 10 * repeats > len(known):
        return False
    if SERIAL_NAME.fullmatch(name) or (steps == steps[0]).all():
        return True
    # A measurement repeats at least as often as numbers drawn evenly from the places that it could take.
    unit = steps[steps > 0].min()
    places = np.ptp(known) / (1 if (steps % unit).any() else unit) + 1
    expected = len(known) + places * np.expm1(-len(known) / places)
    in_runs = len(known) >= SORTED_ROWS and 10 * (steps == 1).sum() > 9 * len(steps)  # 101-150, 201-250, ...
    return bool(in_runs or expected > 3 * repeats + SURE_REPEATS)


def only_rise_or_fall(values: np.ndarray) -> bool:
    """True of a numbering with wide gaps, and equally of a measurement that the file is sorted by."""
    if len(values) < SORTED_ROWS:
        return False
    steps = (np.diff(part) for part in (values[:HEAD], values))
    return all((step > 0).all() or (step < 0).all() for step in steps) and are_whole(values)


def rise_by_class(values: np.ndarray, classes: np.ndarray) -> bool:
    """Whether whole numbers nearly always rise, or fall, within each class, whose ranges hardly overlap.

    So do row numbers that were given out class by class, even with gaps, slips and the classes interleaved.
    """
    if not are_whole(values[:HEAD]):
        return False
    for rows in (slice(HEAD), slice(None)):
        known = ~np.isnan(values[rows])
        some, labels = values[rows][known], classes[rows][known]
        steps = np.diff(some[np.argsort(labels, kind="stable")])
        needed = max(SORTED_ROWS, 0.9 * (len(some) - len(np.unique(labels))))
        if max((steps > 0).sum(), (steps < 0).sum()) < needed:
            return False
    changes = np.count_nonzero(np.diff(labels[np.argsort(some)]))
    by_chance = len(labels) - (np.bincount(labels) ** 2).sum() / len(labels)
    return bool(5 * changes < by_chance) and are_whole(values)
