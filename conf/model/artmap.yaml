_target_: mlbench.models.artmap.FuzzyARTMAP
rho: "${per_dataset:{mnist: 0.905, circle_in_square: 0.95, default: 0.9}}"
alpha: 0.001
beta: 1.0
match_tracking: MT+
metric: choice
epochs: 1
meta:
  about: Fuzzy ARTMAP, one pass
  online: true
  explainable: true
  scaling: none
  grid:
    rho: [0.5, 0.75, 0.85, 0.9, 0.95]
