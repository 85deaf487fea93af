dataset:
  _target_: mlbench.datasets.builtin.circle_in_square
  train_size: 1000
  test_size: 10000
  shuffle: null
  folds: null
model:
  _target_: mlbench.models.neighbors.NearestNeighbor
  metric: euclidean
  n_neighbors: 1
  meta:
    about: Exact nearest neighbour, Euclidean distance
    online: true
    explainable: true
    scaling: standard
    grid:
      n_neighbors:
      - 1
      - 3
      - 5
      - 15
features:
  _target_: null
protocol:
  _target_: mlbench.runner.protocols.batch.Batch
hardware:
  threads: null
  simd: auto
  device: cpu
seed: 1
evaluate: test
metric: accuracy
positive: null
tune: false
calibrate: false
refit: false
train_accuracy: false
save_model: true
resume: false
timeout: null
results_dir: results/reference
experiment: circle_in_square
