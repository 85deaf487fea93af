"""Moved to mlbench.cells.wording."""

from mlbench.cells.wording import counted, listing

__all__ = ["counted", "listing"]
