_target_: mlbench.models.cnn_dan.AttributionCNN
backbone: cnn
epochs: null
head_epochs: 2
meta:
  about: The CNN plus an attribution network that names a training image (torch, images)
  online: false
  explainable: true
  scaling: none
  beyond_studies: "${differs:${model.backbone},cnn}"
  probes: [mlbench.runner.probes.attribution.probe]
