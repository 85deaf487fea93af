from importlib import import_module

import pytest

from mlbench.cli.plot import sourcing
from mlbench.figures.render import house_style


@pytest.fixture
def drawn(tmp_path, in_process):
    """``drawn(name, *overrides)`` is the laid-out figure, with tmp_path as its results folder."""

    def draw(name, *overrides):
        with sourcing([f"results_dir={tmp_path}", *overrides], None) as source:
            figure = import_module(f"mlbench.figures.plots.{name}").draw(source)
        figure.draw_without_rendering()
        return figure

    with house_style():
        yield draw
