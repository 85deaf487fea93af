_target_: mlbench.models.kmeans.KMeansClassifier
n_clusters: 50
batch_size: 4096
n_init: 5
meta:
  about: K-means centroids, labelled by majority vote
  online: false
  explainable: true
  scaling: standard
  grid:
    n_clusters: [10, 50, 200]
