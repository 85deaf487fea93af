_target_: mlbench.models.tree.DecisionTree
max_depth: null
max_features: "${per_dataset:{iris: 2, default: null}}"
min_samples_leaf: 1
class_weight: null
meta:
  about: Decision tree
  online: false
  explainable: true
  scaling: none
  grid:
    min_samples_leaf: [1, 3, 10, 30]
  probes: [mlbench.runner.probes.disagreement.disagreement]
