# Fisher's 150 flowers, 4 features
_target_: mlbench.datasets.builtin.iris
train_size: null
test_size: null
shuffle: null
folds: null
