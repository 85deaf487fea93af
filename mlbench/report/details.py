"""A row's details in a line. Curves and nested data stay in the record."""

from collections import Counter
from typing import Any

from mlbench.report import numbers
from mlbench.results.record import is_number
from mlbench.results.row import Row

_LONGEST_LIST = 20
_SPREAD = ("mean", "sd", "min", "max")
# The rows' labels and the tables of the protocols show these.
_SHOWN_ELSEWHERE = {
    "accuracy_by_shots",
    "accuracy_by_step",
    "class_order",
    "draws",
    "encoder",
    "encoder_bytes",
    "encoder_parameters",
    "encoder_revision",
    "encoder_rows",
    "encoder_seconds",
    "explanation_conditions",
    "explanation_fidelity",
    "explanation_references",
    "forgetting",
    "learn_one_ms",
    "learning_parameters",
    "shots",
    "spread_by_shots",
    "typed",
}


def consensus(texts: list[str], runs: int) -> str:
    """What the runs said, commonest first, with how many said it unless all did."""
    said = Counter(texts).most_common()
    return ", ".join(text if n == runs else f"{text} ({n} of {runs} runs)" for text, n in said)


def _spread(name: str, spread: dict[str, Any]) -> str:
    """``disagreement_spread`` tells how ``disagreement`` varies over many pairs of seeds."""
    if not all(is_number(spread.get(key)) for key in (*_SPREAD, "pairs")):
        return ""
    mean, sd, low, high = (numbers.format_of(name.removesuffix("_spread"))(spread[key]) for key in _SPREAD)
    return f"{mean} ± {sd} ({low} to {high}) over {numbers.number(spread['pairs'])} pairs of seeds"


def _brief(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return numbers.trait(value)
    if name == "probe_errors" and isinstance(value, dict):
        return ", ".join(str(error).partition("\n")[0] for error in value.values())
    if isinstance(value, dict):
        return _spread(name, value)
    if isinstance(value, list) and len(value) <= _LONGEST_LIST and all(type(v) in (int, str) for v in value):
        return f"[{', '.join(map(str, value))}]" if value else "none"
    return value if isinstance(value, str) and "\n" not in value else ""


def details_of(row: Row) -> str:
    """Numbers are averaged over the runs. Those with a published figure are shown beside it instead."""
    parts = []
    for name in dict.fromkeys(["train_accuracy", *(name for r in row.records for name in r.details)]):
        if name in _SHOWN_ELSEWHERE or name in row.published:
            continue
        if (mean := row.mean(name)) is not None:
            text = numbers.format_of(name)(mean)
        else:
            texts = [text for record in row.records if (text := _brief(name, record.details.get(name)))]
            text = consensus(texts, len(row.records)) if texts else ""
        parts += [f"{name.replace('_', ' ')}: {text}"] if text else []
    return "; ".join(parts)
