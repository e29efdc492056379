"""Classes brought to one size, by SMOTE (Chawla et al. 2002) and under-sampling."""

import numpy as np

from omicast.arrays import Array

NEIGHBOURS = 5


def resample(values: Array, codes: Array, sizes: Array | int, rng: np.random.Generator) -> tuple[Array, Array]:
    """`sizes` samples of each class that has any. A smaller class keeps all its own."""
    classes = np.unique(codes)
    parts = [_to_size(values[codes == code], size, rng) for code, size in np.broadcast(classes, sizes)]
    return np.vstack(parts), np.repeat(classes, sizes)


def _to_size(own: Array, size: int, rng: np.random.Generator) -> Array:
    if len(own) >= size:
        return own[rng.choice(len(own), size, replace=False)]
    distances = np.square(own).sum(axis=1) - 2 * own @ own.T
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, : np.clip(len(own) - 1, 1, NEIGHBOURS)]
    starts = np.resize(rng.permutation(len(own)), size - len(own))
    ends = nearest[starts, rng.integers(nearest.shape[1], size=len(starts))]
    shares = rng.random((len(starts), 1), np.float32)
    return np.vstack([own, own[starts] + shares * (own[ends] - own[starts])])
