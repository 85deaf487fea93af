# Accuracy from a few rows per class, over several draws
_target_: mlbench.runner.protocols.few_shot.FewShot
shots: [1, 2, 5, 10, 100, 1000]
draws: 5
