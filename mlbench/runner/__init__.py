"""Turns a Case into a Result."""
