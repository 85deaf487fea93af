"""``choose``: from a table to the right model, ready to use, within a time budget."""
