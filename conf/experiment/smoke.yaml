# Every model on a tiny part of MNIST, to see that all of them run
set: dataset=mnist dataset.train_size=200 dataset.test_size=100
cases:
  - set: model=glob(*)
