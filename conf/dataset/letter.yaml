# Capital letters, 16,000 + 4,000 rows of 16 features; downloaded
_target_: mlbench.datasets.builtin.letter
train_size: null
test_size: null
shuffle: null
folds: null
