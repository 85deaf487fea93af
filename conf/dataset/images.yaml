# Your own pictures, in a folder for each class: dataset.path=FOLDER
_target_: mlbench.datasets.images.read_images
path: null
image_shape: [32, 32, 3]
train_size: null
test_size: null
shuffle: null
folds: null
