# Handwritten digits, 60,000 + 10,000 pictures of 28×28
_target_: mlbench.datasets.builtin.mnist
train_size: null
test_size: null
shuffle: null
folds: null
