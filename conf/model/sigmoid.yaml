_target_: mlbench.models.sigmoid.SigmoidNetwork
activation: sigmoid
learning_rate: 0.1
epochs: 20
meta:
  about: One layer of sigmoid units, per-sample SGD
  online: false
  explainable: false
  scaling: none
  grid:
    learning_rate: [0.01, 0.1, 1.0]
  probes: [mlbench.runner.probes.learning_curve.accuracy_by_epoch]
