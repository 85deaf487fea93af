# Classes arrive one after another, and earlier rows are gone
_target_: mlbench.runner.protocols.class_incremental.ClassIncremental
