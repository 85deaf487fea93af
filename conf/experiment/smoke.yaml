# Every model on a tiny part of MNIST or on Iris, to see that all of them run
cases:
  - set: >-
      model=glob(*,exclude=[*boost*,lightgbm,ebm,hoeffding_tree,adaptive_forest])
      dataset=mnist dataset.train_size=200 dataset.test_size=100
  # These are slow on 784 columns.
  - set: model=glob([*boost*,lightgbm,ebm,hoeffding_tree,adaptive_forest]) dataset=iris
