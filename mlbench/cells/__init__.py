"""Turns cells as people write them into numbers and categories, for data sets and for fitted models alike."""
