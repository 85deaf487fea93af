_target_: lightgbm.LGBMClassifier
n_estimators: 100
learning_rate: 0.1
num_leaves: 31
min_child_samples: 20
colsample_bytree: 1.0
extra_trees: false
class_weight: null
verbose: -1
meta:
  about: Gradient-boosted trees (LightGBM; extra [tabular])
  online: false
  explainable: false
  randomised: false
  scaling: none
  categories: native
  beyond_studies: true
  grid:
    num_leaves: [4, 12, 31]
    n_estimators: [50, 100, 300]
