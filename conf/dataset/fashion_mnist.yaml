# Clothes, 60,000 + 10,000 pictures of 28×28; downloaded
_target_: mlbench.datasets.builtin.fashion_mnist
train_size: null
test_size: null
shuffle: null
folds: null
