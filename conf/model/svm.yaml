_target_: mlbench.models.svm.KernelSVM
C: "${per_dataset:{circle_in_square: 100.0, default: 10.0}}"
gamma: scale
meta:
  about: Support vector machine, RBF kernel
  online: false
  explainable: false
  scaling: standard
  grid:
    C: [0.3, 1.0, 10.0, 100.0]
