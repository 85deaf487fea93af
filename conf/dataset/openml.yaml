# A table from openml.org: dataset.id=NUMBER; downloaded
_target_: mlbench.datasets.openml.openml
id: null
target: null
group: null
time: null
drop: null
keep: null
categorical: null
text: null
train_size: null
test_size: null
shuffle: null
folds: null
