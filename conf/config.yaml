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
metric: accuracy       # the main column, and what tests and tuning go by
positive: null         # the positive one of two classes; the rarer unless named
tune: false            # first pick from the model's meta.grid, on validation rows
calibrate: false       # calibrate the probabilities on held-out rows
refit: false           # save the model fitted again on all rows
train_accuracy: false  # also score the training rows
save_model: false
resume: false          # run only the cases that results_dir lacks
timeout: null          # seconds for each case
results_dir: results
