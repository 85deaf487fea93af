"""Saved models; docs/saved-models.md gives the format."""

from mlbench.results.model_file.archive import load_model, save_model

__all__ = ["load_model", "save_model"]
