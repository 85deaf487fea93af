defaults: [artmap, _self_]
metric: euclidean
meta:
  about: Fuzzy ARTMAP that predicts by the nearest box centre
