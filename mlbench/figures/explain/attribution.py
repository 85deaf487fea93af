"""Feature attributions for a model with no explanation of its own: SHAP's estimates, or an EBM's terms."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mlbench.datasets.splits import take
from mlbench.figures.explain.account import Answer
from mlbench.figures.explain.columns import in_full
from mlbench.figures.explain.mixing import mix, parts_of
from mlbench.report import numbers

REFERENCE_ROWS, COALITIONS = 32, 600
MOST_CELLS = 1_000_000  # in the rows that the model is asked about; wide tables get fewer reference rows
MOST_WORDS = 60  # of a text; the others stay in
MOST_UNSELECTED = 500  # past this many parts, a lasso picks the 30 that get an estimate
WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Attribution:
    """``parts[i]`` is what ``names[i]``, being ``values[i]``, adds to the answer, in ``unit``."""

    names: list[str]
    values: list[str]
    parts: np.ndarray
    unit: str
    caption: str
    note: str

    def shown(self, part: float) -> str:
        if self.unit == "probability":
            return numbers.points(part)
        return "+" * bool(part > 0) + in_full(part, 3)


def attribute(answer: Answer) -> Attribution | None:
    """None for a picture encoder's vectors, whose parts would mean nothing to a reader."""
    if answer.subject.encodes_pictures:
        return None
    is_additive = hasattr(answer.subject.model, "eval_terms") and not answer.subject.computed
    return _terms(answer) if is_additive else _shap(answer)


def _terms(answer: Answer) -> Attribution:
    """An explainable boosting machine is a sum of terms, so these are exact."""
    model, columns = answer.subject.model, answer.columns
    terms, intercept = model.eval_terms(answer.inputs)[0], np.ravel(model.intercept_)
    if terms.ndim == 1:  # two classes: log-odds of the second
        terms, intercept = np.outer(terms, [0, 1]), np.r_[0, intercept]
    labels = np.asarray(answer.subject.pipeline.classes_).tolist()
    own = labels.index(answer.label)
    rival = next(k for k in np.argsort(-(terms.sum(axis=0) + intercept)) if k != own)
    used = [[columns.owner[i] for i in term] for term in model.term_features_]
    parts, start = terms[:, own] - terms[:, rival], intercept[own] - intercept[rival]
    return Attribution(
        [" & ".join(column.name for column in term) for term in used],
        [" & ".join(columns.cell(column, answer.row) for column in term) for term in used],
        parts,
        "log-odds",
        f"The model's own terms: log-odds of {answer.label} against {labels[rival]}",
        f"These are exact. With the intercept, {start:+.3g}, all terms add up to {start + parts.sum():+.3g}"
        + ", before calibration" * answer.calibrated
        + ".",
    )


def _shap(answer: Answer) -> Attribution:
    """Kernel SHAP. A part is left out by taking it from each reference row, and a word by deleting it."""
    subject, row = answer.subject, answer.row
    names, owners = parts_of(subject)
    by_position = {} if subject.image_shape else {column.position: column for column in answer.columns}
    texts = {
        at: str(row.iloc[0, at]) for at in subject.prepare.free_text_columns_ if pd.notna(row.iloc[0, at])
    }
    words = [(at, word) for at in texts for word in list(dict.fromkeys(WORD.findall(texts[at])))[:MOST_WORDS]]
    worded = {at for at, _ in words}
    cells = [i for i in range(len(names)) if i not in worded]
    count = len(cells) + len(words)
    coalitions = min(max(COALITIONS, 4 * count), 2048)
    most = min(REFERENCE_ROWS, MOST_CELLS // (coalitions * len(owners))) if cells else 1
    pool, reference = _pool(answer, most if not words else min(most, 8))
    unit, output = _output(answer)

    def evaluate(picks: np.ndarray) -> np.ndarray:
        """``picks[i, j]`` is the row of ``pool`` from which part j comes. Row 0 is the one explained."""
        sources = np.zeros((len(picks), len(names)), int)
        sources[:, cells] = picks[:, : len(cells)]
        rows = mix(pool, sources[:, owners])
        for at in worded:
            gone = [
                {words[j][1] for j in np.flatnonzero(out) if words[j][0] == at}
                for out in picks[:, len(cells) :]
            ]
            rows.isetitem(at, [_without(texts[at], each) for each in gone])
        return output(subject.inputs(rows))

    parts, start = _kernel_shap(evaluate, len(pool) - 1, count, coalitions)
    show = numbers.percent if unit == "probability" else numbers.number
    against = [reference] * bool(cells) + ["the text without its words"] * bool(words)
    return Attribution(
        [names[i] for i in cells] + [f"“{word}”" for _, word in words],
        [answer.columns.cell(by_position[i], row) if by_position else "" for i in cells]
        + [f"in {names[at]}" for at, _ in words],
        parts,
        unit,
        f"An approximation (SHAP): what each feature adds to the {unit} of {answer.label}",
        f"{subject.name} has no explanation of its own, so the parts are estimated from its answers when "
        f"features are left out. They lead from {show(start)}, for {' and '.join(against)}, to this row's "
        f"{show(start + parts.sum())}.",
    )


def _without(text: str, words: set[str]) -> str:
    return WORD.sub(lambda match: "" if match[0] in words else match[0], text)


def _kernel_shap(evaluate: Any, references: int, count: int, coalitions: int) -> tuple[np.ndarray, float]:
    """Each part's Shapley value, and the mean output for the reference rows."""
    import shap

    state = np.random.get_state()
    np.random.seed(0)
    try:
        background = np.repeat(np.arange(1.0, references + 1)[:, None], count, axis=1)
        explainer = shap.KernelExplainer(evaluate, background)
        selection = "num_features(30)" if count > MOST_UNSELECTED else 0
        parts = explainer.shap_values(np.zeros(count), nsamples=coalitions, l1_reg=selection, silent=True)
    finally:
        np.random.set_state(state)
    return np.where(abs(parts) > 1e-9, parts, 0.0), float(explainer.expected_value)


def _output(answer: Answer) -> tuple[str, Any]:
    """The name and function of the best measure that the model has of how much it favours its answer."""
    step = answer.subject.pipeline[-1]
    labels = np.asarray(getattr(step, "classes_", [answer.label])).tolist()
    place = labels.index(answer.label)

    def score(inputs: Any) -> np.ndarray:
        scores = np.asarray(step.decision_function(inputs))
        return scores * (2 * place - 1) if scores.ndim == 1 else scores[:, place]

    if answer.chance is not None:
        return "probability", lambda inputs: np.asarray(step.predict_proba(inputs), float)[:, place]
    if hasattr(step, "decision_function"):
        return "score", score
    return "0 or 1 vote", lambda inputs: (np.ravel(step.predict(inputs)) == answer.label).astype(float)


def _pool(answer: Answer, most: int) -> tuple[Any, str]:
    """The explained row followed by up to ``most`` reference rows, and what those are."""
    subject, row, prepare = answer.subject, answer.row, answer.subject.prepare
    data = subject.training
    if subject.image_shape or prepare.bounds is not None:
        if (seen := subject.training_sample(2000)[1]) is not None:
            mean = np.asarray(seen).mean(axis=0, keepdims=True)
            return np.vstack([row, mean]).astype(np.asarray(row).dtype), "the mean training picture"
        blank = np.full(row.shape, prepare.bounds[0] if prepare.bounds else 0)
        return np.vstack([row, blank]).astype(np.asarray(row).dtype), "a blank picture"
    if data and most > 1:
        others = take(data.X_train, spread_over_classes(data.y_train, most))
        about = f"{len(others)} training rows"
    else:
        others = _typical_rows(prepare, max(most, 1) if prepare.text_columns_ else 1)
        about = "rows of the training medians" + " with every category equally often" * bool(
            prepare.text_columns_
        )
    if not hasattr(row, "columns"):
        return np.vstack([row, np.asarray(others, float)]), about
    pool = pd.concat([pd.DataFrame(row), pd.DataFrame(np.asarray(others), columns=row.columns)])
    pool = pool.astype({row.columns[at]: float for at in prepare.number_columns()})
    pool.attrs = row.attrs
    return pool, about


def _typical_rows(prepare: Any, count: int) -> np.ndarray:
    """Stand-ins for training rows, from what the Preprocessor keeps of them."""
    rows, random = np.full((count, prepare.n_features_in_), None), np.random.default_rng(0)
    rows[:, prepare.number_columns()] = prepare.fill_
    for at, known in zip(prepare.text_columns_, prepare.categories_, strict=True):
        rows[:, at] = random.permutation(np.resize(random.permutation(known), count)).tolist()
    return rows


def spread_over_classes(y: np.ndarray, count: int) -> np.ndarray:
    """Up to ``count`` random rows, in which each class has its share. They are the same every time."""
    rows = np.random.default_rng(0).permutation(len(y))
    rows = rows[np.argsort(y[rows], kind="stable")]
    return np.unique(rows[((np.arange(count) + 0.5) * len(y) / count).astype(int)])
