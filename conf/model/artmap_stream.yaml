_target_: mlbench.models.artmap.streaming.StreamingARTMAP
max_categories: 1000
meta:
  about: ARTMAP of bounded size, for streams that drift
  online: true
  explainable: true
  randomised: false
  scaling: none
  grid:
    max_categories: [300, 1000, 3000]
