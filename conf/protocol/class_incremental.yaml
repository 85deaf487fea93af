# Classes arrive one after another, and earlier rows are gone
_target_: mlbench.runner.protocols.class_incremental.ClassIncremental
classes_per_step: null  # one, unless given
