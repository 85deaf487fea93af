_target_: mlbench.models.mlp.MLP
hidden: "${per_dataset:{circle_in_square: 1700, default: 1024}}"
epochs: 4
min_steps: "${per_dataset:{mnist: 100, fashion_mnist: 100, default: 1000}}"
batch_size: 256
learning_rate: 0.006
smoothing: "${per_dataset:{circle_in_square: 0.0, default: 0.1}}"
precision: auto
meta:
  about: Neural network with one hidden layer of ReLUs (torch)
  online: false
  explainable: false
  scaling: none
  grid:
    learning_rate: [0.002, 0.006, 0.02]
