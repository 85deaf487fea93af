_target_: mlbench.models.cnn_fast.FastCNN
epochs: 2
min_steps: 100
batch_size: 128
learning_rate: 0.01
precision: auto
meta:
  about: Small convolutional network on a short schedule (torch, images)
  online: false
  explainable: false
  scaling: none
  beyond_studies: true
  grid:
    learning_rate: [0.003, 0.01, 0.03]
