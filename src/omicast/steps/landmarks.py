"""The training samples that stand for all, in steps that compare every sample with every other."""

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data

LANDMARKS = 2000


def landmarks(data: Data) -> Array:
    """Per sample, whether it is one. Each layer gets its own `LANDMARKS`, from one order, so that they mostly agree."""
    order, chosen = np.random.default_rng(0).permutation(len(data)), np.full(len(data), len(data) <= LANDMARKS)
    for layer in data.layers.values():
        chosen[order[layer.present[order]][:LANDMARKS]] = True
    return chosen
