# Learn from all the training rows at once
_target_: mlbench.runner.protocols.batch.Batch
