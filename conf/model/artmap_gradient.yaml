defaults: [artmap, _self_]
rho: 0.84
alpha: 600.0
metric: mean
meta:
  about: Fuzzy ARTMAP on fixed gradient features, one pass (images)
  features: gradient
  beyond_studies: true
  grid:
    rho: [0.8, 0.82, 0.84, 0.86]
