"""One estimator per file. They know nothing of configs or tables."""
