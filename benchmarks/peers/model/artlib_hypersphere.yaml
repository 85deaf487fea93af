# artlib has no defaults. This vigilance was the best of four on validation rows of eight tables.
_target_: artlib_models.Hypersphere
rho: 0.9
meta:
  about: artlib's Hypersphere ARTMAP
  scaling: range
