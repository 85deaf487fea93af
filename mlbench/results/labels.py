"""Moved to ``naming``."""

from mlbench.results.naming import captions, data_name, describe, typed_names

__all__ = ["captions", "data_name", "describe", "typed_names"]
