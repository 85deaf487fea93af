_target_: sklearn.ensemble.HistGradientBoostingClassifier
max_iter: 100
learning_rate: 0.1
max_leaf_nodes: 31
min_samples_leaf: 20
max_features: 1.0
l2_regularization: 0.0
class_weight: null
# Early stopping would hold out rows at random, whatever their group or time, and fails on a class of one row.
early_stopping: false
meta:
  about: Gradient-boosted trees (scikit-learn)
  online: false
  explainable: false
  randomised: false
  scaling: none
  categories: native
  beyond_studies: true
  grid:
    max_leaf_nodes: [4, 12, 31]
    max_iter: [50, 100, 300]
