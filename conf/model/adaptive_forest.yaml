_target_: river.forest.ARFClassifier
n_models: 10
meta:
  about: river's adaptive random forest, for streams that drift (extra [river])
  online: true
  explainable: false
  randomised: true
  scaling: none
  grid:
    n_models: [10, 30]
