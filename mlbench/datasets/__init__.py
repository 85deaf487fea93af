"""Turns a name or a file into a Dataset."""
