# Points inside or outside a circle of half the unit square
_target_: mlbench.datasets.builtin.circle_in_square
train_size: 1000
test_size: 10000
shuffle: null
folds: null
