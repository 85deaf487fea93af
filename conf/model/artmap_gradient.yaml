_target_: mlbench.models.artmap.FuzzyARTMAP
rho: 0.85
alpha: 0.001
beta: 1.0
match_tracking: MT+
metric: mean
epochs: 1
meta:
  about: Fuzzy ARTMAP on fixed gradient features, one pass (images)
  online: true
  explainable: true
  scaling: none
  features: gradient
  beyond_studies: true
  grid:
    rho: [0.8, 0.825, 0.85, 0.875]
