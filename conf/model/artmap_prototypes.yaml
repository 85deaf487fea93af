_target_: mlbench.models.artmap.prototypes.PrototypeARTMAP
max_prototypes: 200
max_categories: 12000
meta:
  about: ARTMAP summary read out by a few prototypes, one pass
  online: true
  explainable: true
  scaling: none
