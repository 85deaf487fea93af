_target_: xgboost.XGBClassifier
n_estimators: 100
learning_rate: 0.3
max_depth: 6
enable_categorical: true
meta:
  about: Gradient-boosted trees (XGBoost; extra [tabular])
  online: false
  explainable: false
  randomised: false
  scaling: none
  categories: native
  beyond_studies: true
  grid:
    max_depth: [2, 4, 6]
    learning_rate: [0.05, 0.1, 0.3]
