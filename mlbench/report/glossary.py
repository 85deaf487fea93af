"""The page's terms, explained for a reader who has never seen mlbench."""

from collections.abc import Iterable

from mlbench.report.comparison import TITLES
from mlbench.report.document import Table
from mlbench.results.metrics import METRICS

_ALWAYS = {
    "Baseline": "The score of guessing without looking at the row. A useful model must beat it.",
    "Seed": "The number that fixes every random choice, so that a run can be repeated.",
}
_BY_COLUMN = {
    **{TITLES[name]: metric.about for name, metric in METRICS.items()},
    "95% CI": "The confidence interval: the range in which the true value probably lies, given how many rows "
    "were tested. Models whose intervals overlap may still differ: go by the mark *.",
    "SD (runs)": "The standard deviation of the score over seeds and folds, and how many runs there were. "
    "A fold is a part of the rows, tested after training on others.",
    "Params": "How many numbers the model stores in order to predict; k is thousand and M million.",
    "Bytes": "The size of the fitted model.",
    "Learning": "How many more numbers it keeps in order to go on learning.",
    "Refs/conds": "How many examples or prototypes, and how many conditions on them, an explanation shows.",
    "Fidelity": "The share of its answers that follow from their explanations alone.",
    "Peak MB": "The most memory that the run used.",
    "Train": "The time to learn from the training rows.",
    "Test": "The time to predict all the test rows.",
    "One row": "The time to prepare and predict a single row.",
    "Epochs": "Passes over the training rows.",
    "Online": "Whether it can go on learning from new rows without starting again, as the model declares.",
    "Explainable": "Whether it can show the reason for each answer, as the model declares.",
    "Forgetting": "The accuracy that earlier classes lost while later ones were learned.",
    "Mean rank": "The model's place on each data set, 1 being the best, averaged over the data sets.",
    "Win rate": "How often it scores better than another model on the same data set. A tie counts half.",
    "Elo": "A rating from those wins, with mean 1000. A lead of 400 means winning ten times for each loss.",
    "Elo 95% CI": "The range in which the rating would probably lie on other data sets like these.",
    "κ-temporal": "The share of mistakes that it avoids, of those made by repeating the last label.",
    "Rows/s": "The rows that it predicts and learns in a second.",
    "Median row": "The usual time to predict and learn one row, less the time to prepare it.",
    "99th pct": "The time that only one row in a hundred exceeds.",
    "Encoding": "The time that the pretrained encoder took to turn the pictures or texts into numbers.",
    "Failed": "The data sets on which it has no score.",
}


def terms(tables: Iterable[Table]) -> dict[str, str]:
    """Those that head a column of these tables."""
    titles = {column.title for table in tables for column in table.columns}
    return {title: text for title, text in _BY_COLUMN.items() if title in titles} | _ALWAYS
