_target_: mlbench.models.cnn.CNN
epochs: 14
min_steps: 56
batch_size: 64
learning_rate: 1.0
meta:
  about: The study's convolutional network (torch, images)
  online: false
  explainable: false
  scaling: none
