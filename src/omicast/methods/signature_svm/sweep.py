"""The paper's sweep over class sizes, gene counts and costs, and the choices made from it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from omicast.arrays import Array
from omicast.methods.signature_svm.method import PAPER_GENES
from omicast.stats.resampling import resample
from omicast.stats.svm import rbf_kernels, train

MEAN_SIZES = {"mean": 1, "twice_mean": 2}
MOST_SWEPT, MOST_TRAINED = 1500, 6000
"""Kernels are samples by samples, so a larger cohort's classes get the sizes that they would have among this many."""

type Sides = Callable[[Array, int], Array]


class Points(NamedTuple):
    values: Array
    """Samples by genes, the best gene first."""
    codes: Array


def balanced(points: Points, strategy: str, seed: int, most: int = MOST_TRAINED) -> Points:
    total, own = min(len(points.codes), most), np.unique(points.codes, return_counts=True)[1]
    if strategy == "unchanged" and total == own.sum():
        return points
    sizes = round(MEAN_SIZES[strategy] * total / len(own)) if strategy in MEAN_SIZES else -(-own * total // own.sum())
    return Points(*resample(*points, sizes, np.random.default_rng(seed)))


def decisions(training: Array, sides: Array, test: Array, counts: Sequence[int], costs: Sequence[float]) -> Array:
    """Counts by costs by test samples by machines. Each kernel serves every cost and machine."""
    found = []
    for kernel in rbf_kernels(np.vstack([training, test]), training, counts):
        weights, biases = train(kernel[: len(training)], sides, costs)
        found.append(kernel[len(training) :] @ weights.transpose(0, 2, 1) + biases[:, None])
    return np.array(found)


def separations(scores: Array, one_hot: Array) -> Array:
    """Per class, how many deviations its samples score above the rest. `scores` ends in samples by classes.

    For normal scores the AUC is a function of this, but it can still tell models apart when every AUC is 1.
    """
    means, variances = [], []
    for side in (one_hot, 1 - one_hot):
        shares = side / side.sum(axis=0).clip(1)
        means.append((scores * shares).sum(axis=-2))
        variances.append((np.square(scores - means[-1][..., None, :]) * shares).sum(axis=-2))
    return (means[0] - means[1]) / np.sqrt(np.mean(variances, axis=0) + 1e-12) * (np.ptp(one_hot, axis=0) > 0)


def ordered_pairs(scores: Array, one_hot: Array) -> tuple[Array, Array]:
    """Per class, the pairs of one of its samples and another that are in the right order, and all such pairs."""
    sizes = one_hot.sum(axis=0)
    return (rankdata(scores, axis=-2) * one_hot).sum(axis=-2) - sizes * (sizes + 1) / 2, sizes * (len(one_hot) - sizes)


def multiclass_auc(ordered: Array, pairs: Array) -> Array:
    """The mean over the classes that have any pairs, or NaN."""
    with np.errstate(invalid="ignore"):
        return (ordered / pairs.clip(1)).sum(axis=-1) / (pairs > 0).sum()


def levelled_count(counts: Sequence[int], curve: Array, samples: int) -> int:
    """Of the counts whose separation is within a standard error of the best, the one nearest the paper's cut.

    The plateau's first count would be the luckiest short list, which leans on each gene working in the next study.
    """
    error = np.sqrt((4 + curve.max() ** 2 / 2) / samples)
    plateau = np.array(counts)[curve >= curve.max() - error]
    return int(plateau[np.abs(np.log(plateau / PAPER_GENES)).argmin()])


def youden_threshold(scores: Array, cases: Array) -> float:
    """The score above which sensitivity plus specificity is greatest, halfway between two samples'."""
    levels, positions = np.unique(scores, return_inverse=True)
    below = [np.bincount(positions, side).cumsum() / max(side.sum(), 1) for side in (cases, 1 - cases)]
    best = int(np.argmax(below[1] - below[0]))
    return float(levels[best : best + 2].mean())
