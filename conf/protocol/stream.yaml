# Rows arrive in order, and each is predicted before it is learned
_target_: mlbench.runner.protocols.stream.Stream
delay: 0  # a row's label arrives just before the row this many later is predicted
window: 1000  # rows behind each point of the curves, and those that a model without partial_fit is refitted on
