"""The type of an array, and thinning one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


def evenly(items: Array, most: int) -> Array:
    return items if len(items) <= most else items[np.linspace(0, len(items) - 1, most).astype(np.int64)]


def at_random(items: Array, most: int) -> Array:
    """In their own order, and always the same draw. Even steps could follow a sheet whose classes alternate."""
    return items if len(items) <= most else items[np.sort(np.random.default_rng(0).permutation(len(items))[:most])]
