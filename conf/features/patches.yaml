# Gradient histograms and the responses of fixed random filters, as bytes (images with texture)
_target_: mlbench.models.patches.PatchFeatures
directions: 12
grid: 9
