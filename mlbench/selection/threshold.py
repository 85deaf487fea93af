"""Tells how much of a rare class the winner's labels miss, and which threshold would find more."""

import numpy as np

RARE_SHARE = 0.3
LEAST_GAIN = 0.1  # in recall


def threshold_advice(chances: np.ndarray, is_positive: np.ndarray, name: str) -> str:
    """From held-out rows' calibrated probabilities of the class ``name``. Empty if there is little to gain.

    The threshold is the class's share of the rows, which maximises balanced accuracy for calibrated
    probabilities. It is not fitted to these rows, so its recall and precision are not flattered.
    """
    share = is_positive.mean()
    if not 0 < share < RARE_SHARE:
        return ""
    threshold = float(f"{share:.2g}")
    usual, flagged = chances > 0.5, chances >= threshold
    before, after = usual[is_positive].mean(), flagged[is_positive].mean()
    if after - before < LEAST_GAIN or flagged.mean() > 1 - share:
        return ""
    return (
        f"The class {name} is rare, so labelling each row with its likelier class finds only {before:.0%} of "
        f"the held-out rows that are {name}. With `predict --threshold {threshold:g}` it finds {after:.0%}, "
        f"and {is_positive[flagged].mean():.0%} of the rows that it calls {name} are so."
    )
