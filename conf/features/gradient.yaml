# Fixed histograms of gradient direction, as bytes (images)
_target_: mlbench.models.gradients.GradientFeatures
deskew: "${per_dataset:{mnist: true, default: false}}"
directions: 12
grid: 6
