"""Hydra configuration, installed as ``mlbench.conf``."""
