_target_: sklearn.linear_model.LogisticRegression
C: 1.0
max_iter: 1000
class_weight: null
meta:
  about: Logistic regression (scikit-learn)
  online: false
  explainable: false
  randomised: false
  scaling: standard
  beyond_studies: true
  grid:
    C: [0.01, 0.1, 1.0, 10.0, 100.0]
