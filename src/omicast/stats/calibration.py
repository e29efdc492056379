"""Turns class scores into logits that can be taken at their word (Platt 1999, for any number of classes)."""

from typing import NamedTuple

import numpy as np

from omicast.arrays import Array
from omicast.stats.losses import softmax

MIN_SLOPE = 0.02
"""In deviations of the scores. Scores that show no signal still keep their order."""


class Calibration(NamedTuple):
    slope: float
    offsets: Array
    loss: float


def calibrate(scores: Array, one_hot: Array) -> Calibration:
    """The slope and offsets under which `slope * scores + offsets` has the least cross-entropy."""
    from scipy.optimize import minimize

    classes, sizes = one_hot.shape[1], one_hot.sum(axis=0)
    # Each class cedes about one sample to the others, which keeps the slope finite under separation.
    targets = one_hot + (2 / classes - 2 * one_hot) / (one_hot @ sizes + 2)[:, None]
    centre = scores.mean(axis=0)
    unit = (scores - centre).std()
    standard = (scores - centre) / unit if unit > 1e-9 else np.zeros_like(scores)

    def objective(weights: Array) -> tuple[float, Array]:
        shares = softmax(weights[0] * standard + weights[1:])
        residuals = (shares - targets) / len(scores)
        loss = -np.vdot(targets, np.log(shares + 1e-300)) / len(scores)
        return loss, np.append(np.vdot(residuals, standard), residuals.sum(axis=0))

    start, bounds = np.append(0.5, np.log(targets.mean(axis=0))), [(MIN_SLOPE, None)] + [(None, None)] * classes
    fitted = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds)
    weights, lowest = fitted.x, fitted.fun * len(scores)
    slope = float(weights[0] / unit) if unit > 1e-9 else 0.0
    return Calibration(slope, weights[1:] - slope * centre, lowest)
