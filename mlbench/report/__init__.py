"""Turns records into tables and the HTML page."""
