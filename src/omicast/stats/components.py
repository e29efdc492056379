"""Principal components."""

import numpy as np

from omicast.arrays import Array, at_random
from omicast.stats.association import strongest

MAX_FEATURES = 2000
MAX_EXACT = 2000
"""An exact decomposition is cubic in the shorter side of the matrix."""
NOISE = 2.0
"""Times the median variance: Gavish and Donoho's (2014) threshold for a wide matrix."""
NEGLIGIBLE = 1e-5
"""A share of the leading variance that float32 cannot tell from rounding."""


def variable_features(values: Array, count: int = MAX_FEATURES) -> Array:
    """The most variable features, centred, with zeros for what is missing."""
    means = np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0).clip(1).astype(values.dtype)
    centred = values - means
    centred[np.isnan(centred)] = 0
    return centred.take(strongest(np.einsum("ij,ij->j", centred, centred), count), axis=1)


def principal_components(centred: Array, count: int) -> tuple[Array, Array]:
    """The samples' first `count` coordinates, and the share of the variance on each."""
    if min(centred.shape) > MAX_EXACT:
        from sklearn.utils.extmath import randomized_svd

        vectors, lengths, _ = randomized_svd(centred, count, random_state=0)
        return vectors * lengths, np.square(lengths) / max(np.einsum("ij,ij->i", centred, centred).sum(), 1e-30)
    variances, vectors, wide = _spectrum(centred)
    leading, vectors = variances[:count], vectors[:, :count]
    return vectors * np.sqrt(leading) if wide else centred @ vectors, leading / max(variances.sum(), 1e-30)


def principal_axes(centred: Array, most: int, fewest: int) -> Array:
    """Features by orthonormal axes: those that stand above the noise, within limits, if the samples vary along them."""
    centred = at_random(centred, MAX_EXACT) if centred.shape[1] > MAX_EXACT else centred
    variances, vectors, wide = _spectrum(centred)
    count = min(max(np.count_nonzero(variances > NOISE * np.median(variances)), fewest), most)
    kept = np.flatnonzero(variances[:count] > NEGLIGIBLE * variances[0])
    if wide:
        return centred.T @ (vectors[:, kept] / np.sqrt(variances[kept]))
    return np.ascontiguousarray(vectors[:, kept])


def _spectrum(centred: Array) -> tuple[Array, Array, bool]:
    """Of the smaller Gram matrix, largest first, and whether that is the samples'."""
    wide = centred.shape[1] > len(centred)
    variances, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    return variances[::-1].clip(0), vectors[:, ::-1], wide
