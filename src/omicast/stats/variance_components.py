"""How much of an outcome's variance each of several sets of features accounts for."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from omicast.arrays import Array, at_random
from omicast.cohort.outcome import Outcome
from omicast.stats.losses import regression_targets

ROUNDS = 12
LEAST = 1e-4
MOST_DONORS = 600


def evidence(layers_of: Callable[[Array], Iterable[Array]], outcome: Outcome, donors: Array) -> Array:
    """Each layer's variance component. `layers_of` gives the centred, scaled layers of some rows."""
    # A donor's samples are alike in outcome and in every layer, which would count as evidence for all of them.
    known = np.flatnonzero(outcome.known)
    rows = at_random(known[np.unique(donors[known], return_index=True)[1]], MOST_DONORS)
    if len(rows) < 3:
        return np.zeros(1)
    return variance_components([x @ x.T for x in layers_of(rows)], regression_targets(outcome.take(rows), donors[rows]))


def variance_components(kernels: Sequence[Array], targets: Array) -> Array:
    """Per kernel, its weight in the Gaussian model of the targets' columns, scaled to variance 1.

    MacKay's updates climb the marginal likelihood from equal weights. They stop short of the top, which keeps a
    weight that the samples say little about away from zero.
    """
    targets = targets - targets.mean(axis=0)
    targets = targets / max(targets.std(), 1e-12)
    parts = np.stack([*kernels, np.eye(len(targets))])
    weights = np.full(len(parts), 1 / len(parts))
    for _ in range(ROUNDS):
        precision = np.linalg.inv(np.tensordot(weights, parts, 1))
        solved = precision @ targets
        explained, expected = np.tensordot(parts, solved @ solved.T), np.tensordot(parts, precision)
        weights = np.maximum(weights * explained / np.maximum(targets.shape[1] * expected, 1e-12), LEAST)
    return weights[:-1]
