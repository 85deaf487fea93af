"""One module for each figure of the catalogue, with a function ``draw(source)``."""
