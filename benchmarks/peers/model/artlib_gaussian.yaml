# artlib has no defaults. These settings were the best of five on validation rows of eight tables.
_target_: artlib_models.Gaussian
rho: 0.3
sigma: 0.5
meta:
  about: artlib's Gaussian ARTMAP
  scaling: range
