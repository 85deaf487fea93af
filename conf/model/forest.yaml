_target_: mlbench.models.forest.RandomForest
n_estimators: 100
max_depth: null
max_features: sqrt
min_samples_leaf: 1
class_weight: null
meta:
  about: Random forest
  online: false
  explainable: false
  scaling: none
  grid:
    min_samples_leaf: [1, 3, 10]
  probes: [mlbench.runner.probes.disagreement.disagreement]
