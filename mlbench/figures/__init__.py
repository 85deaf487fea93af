"""Turns fitted models or records into pictures."""
