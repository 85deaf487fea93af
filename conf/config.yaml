defaults:
  - dataset: mnist
  - model: artmap
  - features: none
  - protocol: batch
  - hardware: auto
  - experiment: null
  - _self_

seed: 0                # of generated data, splits, shuffling and the model
evaluate: test         # or validation: rows held out of the training set
tune: false            # first pick from the model's meta.grid, on validation rows
train_accuracy: false  # also score the training rows
save_model: false
resume: false          # run only the cases that results_dir lacks
timeout: null          # seconds for each case
results_dir: results
