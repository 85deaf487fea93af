"""Turns overrides into cases. The only package that knows Hydra."""
