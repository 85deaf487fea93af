_target_: mlbench.models.neighbors.NearestNeighbor
metric: euclidean
n_neighbors: 1
meta:
  about: Exact nearest neighbour, Euclidean distance
  online: true
  explainable: true
  scaling: standard
  grid:
    n_neighbors: [1, 3, 5, 15]
