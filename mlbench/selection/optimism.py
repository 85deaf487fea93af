"""How much the best of many cross-validated scores owes to luck."""

import numpy as np


def optimism(merits: np.ndarray, winner: int) -> float:
    """Tibshirani and Tibshirani's (2009) estimate: the winner's mean distance from each fold's best.

    ``merits`` has shape (candidates, folds), is greater for the better, and is NaN where a candidate did not
    run. The estimate errs on the side of caution when folds are small.
    """
    scored = ~np.isnan(merits[winner])
    return float(np.mean(np.nanmax(merits[:, scored], axis=0) - merits[winner, scored]))
