"""Picks the explanation that a model allows, and gives it as text and as a picture."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from mlbench.figures.explain import text
from mlbench.figures.explain.account import Account, Answer
from mlbench.figures.explain.attribution import attribute
from mlbench.figures.explain.examples import similar_examples
from mlbench.figures.explain.overview import Overview
from mlbench.figures.explain.subject import Subject, check_index


class Explained(NamedTuple):
    text: str
    draw: Callable[[], Any]


def _pictures() -> Any:
    """Only a picture pays for importing matplotlib."""
    return import_module("mlbench.figures.explain.picture")


def explain_row(subject: Subject, index: int, width: int) -> Explained:
    check_index(index, len(subject.X), "row")
    if hasattr(subject.model, "explain"):
        account = Account(subject, index)
        return Explained(text.page(text.account_blocks(account), width), lambda: _pictures().draw(account))
    answer = Answer(subject, index)
    found = answer, attribute(answer), similar_examples(answer)
    page = text.page(text.attribution_blocks(*found), width)
    return Explained(page, lambda: _pictures().draw_attribution(*found))


def explain_model(subject: Subject, width: int) -> Explained:
    overview = Overview.of(subject)
    page = text.page(text.overview_blocks(overview, width), width)
    return Explained(page, lambda: _pictures().draw_overview(overview))
