_target_: catboost.CatBoostClassifier
iterations: 1000
depth: 6
verbose: false
meta:
  about: Gradient-boosted symmetric trees (CatBoost; extra [tabular])
  online: false
  explainable: false
  scaling: none
  categories: native
  beyond_studies: true
  grid:
    depth: [4, 6, 8]
