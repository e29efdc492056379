"""How strongly each feature, on its own, goes with an outcome."""

import numpy as np

from omicast.arrays import Array

LUCKY_FDR = 0.1


def chi_square(values: Array, one_hot: Array) -> Array:
    """Chi-square of each non-negative feature's sum per class against the class sizes."""
    observed = one_hot.T @ values
    expected = np.outer(one_hot.mean(axis=0), observed.sum(axis=0))
    return (np.square(observed - expected) / np.maximum(expected, 1e-12)).sum(axis=0)


def anova(values: Array, one_hot: Array) -> tuple[Array, Array]:
    """One-way F and p per feature, over the classes that have samples. A constant feature has F = 0."""
    from scipy.special import fdtrc

    one_hot = one_hot[:, one_hot.any(axis=0)]
    between_freedom, within_freedom = max(one_hot.shape[1] - 1, 1), max(len(values) - one_hot.shape[1], 1)
    centred = values - values.mean(axis=0, dtype=np.float64)
    between = (np.square(one_hot.T @ centred) / one_hot.sum(axis=0)[:, None]).sum(axis=0)
    within = np.maximum(np.einsum("ij,ij->j", centred, centred) - between, 1e-12 * between + 1e-30)
    f = between / between_freedom / (within / within_freedom)
    return f, fdtrc(between_freedom, within_freedom, f)


def squared_correlation(values: Array, targets: Array) -> Array:
    """Each feature's largest squared Pearson correlation with a column of `targets`."""

    def unit(columns: Array) -> Array:
        centred = columns - columns.mean(axis=0)
        return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)

    return np.square(unit(targets).astype(values.dtype).T @ unit(values)).max(axis=0)


def luck(p: Array, tested: int, samples: int) -> Array:
    """For the features that were kept for their low `p`: the share of variance that each may explain only by luck."""
    from scipy.special import ndtri

    doubtful = p * tested / (1 + p.argsort().argsort()) > LUCKY_FDR
    return doubtful * np.square(ndtri(p.clip(1e-300, 0.999) / 2)) / samples


def strongest(scores: Array, count: int) -> Array:
    """The positions of the `count` highest scores, in their own order."""
    return np.sort(np.argsort(-scores, kind="stable")[:count])
