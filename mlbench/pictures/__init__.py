"""Picture files, below both the data sets and the models: finding them, and decoding them."""
