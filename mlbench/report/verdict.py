"""A table's answer in plain sentences, and ``verdict.json``, in which ``choose`` keeps its own."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass

from mlbench import atomic
from mlbench.report import numbers
from mlbench.report.comparison import baseline_name
from mlbench.report.text import listed, lower
from mlbench.results.metrics import METRICS
from mlbench.results.row import Row
from mlbench.results.rows import Group, paired_p
from mlbench.results.statistics import ALPHA
from mlbench.results.store import Store
from mlbench.schema import Result

FILE = "verdict.json"
_DIGEST_FILE = ".verdict"  # a digest of that file and of the records that it describes


@dataclass(frozen=True)
class Verdict:
    """``model`` is the best one's name, and ``tied`` names the others that the data cannot tell from it."""

    model: str | None
    metric: str
    score: float | None
    baseline: float | None
    tied: list[str]
    text: str

    def __str__(self) -> str:
        return self.text


def verdict(
    group: Group, winner: Row | None = None, score: float | None = None, tested: Group | None = None
) -> Verdict:
    """``winner`` and ``score`` stand in for the best row and its score, if those were settled elsewhere.

    ``tested`` holds the winner alone, on other rows than it was chosen on, and then gives its figures.
    """
    best, metric = winner or group.best, METRICS[group.metric]
    if best is None or best.score is None:
        text = f"No model has a {lower(metric.title)} here." if group.rows else "No model gave a result."
        return Verdict(None, metric.name, None, group.baseline, [], text)
    final = tested if tested and tested.best else group
    scored = best if final is group else final.rows[0]
    score = (scored.score or 0.0) if score is None else score
    name = {best: best.model} | group.names()
    others = [row for row in group.rows if row is not best and row.score is not None]
    if best is group.best:
        tied = [row for row in others if row.tied]
    else:
        tied = [row for row in others if (paired_p(best, row) or 0) >= ALPHA]
    sentences = [
        *_quality(final, scored, name[best], score, bool(others)),
        *_rivals(best, others, tied, name),
    ]
    if scored.beats_baseline is not False:
        level = [row for row in tied if row.beats_baseline is not False and not row.unsettled]
        sentences += _trade_offs([best, *level], name)
    if unsettled := [name[row] for row in tied if row.unsettled]:
        sentences.append(f"In this one run {listed(unsettled)} did worse, which another seed might change.")
    names = list(dict.fromkeys(row.model if row.model != best.model else row.label for row in tied))
    return Verdict(best.model, metric.name, score, final.baseline, names, " ".join(sentences))


def _quality(group: Group, best: Row, name: str, score: float, compared: bool) -> Iterator[str]:
    metric, show, baseline = METRICS[group.metric], numbers.format_of(group.metric), group.baseline
    value = f"{lower(metric.title)} {show(score)}"
    # The interval moves with a score that was corrected for the choosing.
    shift = score - (best.score or 0)
    ends = [min(max(end + shift, metric.bounds[0]), metric.bounds[1]) for end in best.interval or ()]
    if ends:
        value += f" (95% interval {show(ends[0])} to {show(ends[1])})"
    yield f"The best model is {name}, with {value}." if compared else f"{name} has {value}."
    if baseline is None:
        return
    against = f"the baseline of {show(baseline)} ({baseline_name(group)})"
    if metric.sign * (score - baseline) <= 1e-9:
        yield f"That does not beat {against}."
    elif ends and ends[0] <= baseline <= ends[1]:
        yield f"That is too close to tell from {against}."
    else:
        yield f"That beats {against}."


def _rivals(best: Row, others: list[Row], tied: list[Row], name: dict[Row, str]) -> Iterator[str]:
    if level := [name[row] for row in tied if not row.unsettled]:
        yield f"The data cannot tell it from {listed(level, 'or')}."
    if others and not tied and best.estimate and all(row.estimate for row in others):
        yield f"It is clearly ahead of {name[others[0]] if len(others) == 1 else 'every other model'}."


def _trade_offs(level: list[Row], name: dict[Row, str]) -> Iterator[str]:
    """Among the best and its equals, each of which beats the baseline."""
    if len(level) < 2:
        return
    same_machine = [row for row in level if row.machine == level[0].machine]
    size = "parameters" if all(row.mean("parameters") is not None for row in level) else "model_bytes"
    claims = []
    for cost, claim, among, unit in (
        ("train_seconds", "the fastest to train", same_machine, ""),
        ("test_seconds", "the fastest to predict", same_machine, ""),
        (size, "the smallest", level, " stored numbers" if size == "parameters" else " bytes"),
    ):
        known = {row: value for row in among if (value := row.mean(cost)) is not None}
        if len(known) > 1 and min(known.values()) < max(known.values()):
            row = min(known, key=known.__getitem__)
            claims.append((row, f"{claim} ({numbers.format_of(cost)(known[row])}{unit})"))
    sign = METRICS[level[0].metric].sign
    able = [[row for row in level if getattr(row.record, trait)] for trait in ("explainable", "online")]
    explains, learns = (max(rows, key=lambda row: sign * (row.score or 0), default=None) for rows in able)
    if explains and explains is learns:
        claims.append((explains, "the best that explains itself or learns online"))
    else:
        claims += [(explains, "the best that explains itself")] if explains else []
        claims += [(learns, "the best that learns online")] if learns else []
    rows = dict.fromkeys(row for row, _ in claims)
    parts = [
        f"{name[row]} is {listed([text for each, text in claims if each is row])}{_caveat(row, level[0])}"
        for row in rows
    ]
    if parts:
        yield f"Among these, {'; '.join(parts)}."


def _caveat(row: Row, best: Row) -> str:
    """On few rows, even a wide gap may not be significant."""
    if row.score is None or not best.interval or best.interval[0] <= row.score <= best.interval[1]:
        return ""
    show = numbers.format_of(row.metric)
    return "" if show(row.score) in map(show, best.interval) else f", but scores {show(row.score)}"


def save(answer: Verdict, store: Store) -> None:
    """Call it once the folder's last record is saved."""
    text = json.dumps(asdict(answer), indent=1, ensure_ascii=False).encode() + b"\n"
    atomic.write(store.root / FILE, text)
    atomic.write(store.root / _DIGEST_FILE, _digest(text, store.read()[0]))


def saved(store: Store, records: Iterable[Result]) -> Verdict | None:
    """The folder's verdict, unless it was edited or a record has come or gone since."""
    try:
        text, digest = (store.root / FILE).read_bytes(), (store.root / _DIGEST_FILE).read_bytes()
    except OSError:
        return None
    return Verdict(**json.loads(text)) if digest == _digest(text, records) else None


def _digest(text: bytes, records: Iterable[Result]) -> bytes:
    return hashlib.sha256(text + json.dumps(sorted(r.id for r in records)).encode()).hexdigest().encode()
