"""The Adaptive Resonance Theory (ART) family."""

from mlbench.models.artmap.fuzzy_artmap import FuzzyARTMAP

__all__ = ["FuzzyARTMAP"]
