_target_: mlbench.models.bayes.GaussianBayes
regularization: 1.0
meta:
  about: Bayes, a full-covariance Gaussian per class
  online: true
  explainable: true
  scaling: none
  grid:
    regularization: [0.1, 0.3, 1.0, 3.0, 10.0]
