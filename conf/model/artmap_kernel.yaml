_target_: mlbench.models.artmap.kernel.KernelARTMAP
max_centres: 3000
max_categories: 12000
meta:
  about: ARTMAP summary with a kernel read-out, one pass
  online: true
  explainable: false
  scaling: none
