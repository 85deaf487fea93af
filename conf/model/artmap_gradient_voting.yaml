_target_: mlbench.models.artmap.voting.VotingARTMAP
n_voters: 5
rho: 0.84
metric: mean
meta:
  about: Five Fuzzy ARTMAPs on gradient features, each in its own row order, voting (images)
  online: true
  explainable: true
  scaling: none
  features: gradient
  beyond_studies: true
  grid:
    rho: [0.8, 0.82, 0.84, 0.86]
