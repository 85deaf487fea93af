_target_: sklearn.dummy.DummyClassifier
strategy: prior
meta:
  about: Always the commonest class, with the classes' shares as probabilities
  online: false
  explainable: false
  randomised: false
  scaling: none
  beyond_studies: true
