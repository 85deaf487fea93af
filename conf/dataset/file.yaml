# Your own CSV, TSV, Parquet, xlsx or NPZ: dataset.path=FILE dataset.target=COLUMN
_target_: mlbench.datasets.user.read_dataset
path: null
target: null
test_path: null
group: null
drop: null
keep: null
categorical: null
image_shape: null
header: null
decimal: null
sheet: null
encoding: null
train_size: null
test_size: null
shuffle: null
folds: null
