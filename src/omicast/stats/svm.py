"""Support vector machines with an RBF kernel, built to be trained by the thousand on shared kernels.

The solver is sequential minimal optimisation with second-order choice of pairs (Fan, Chen and Lin 2005).
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

import numpy as np
from numba import njit

from omicast.arrays import Array
from omicast.threads import blocks

BLOCK = 2048
TOLERANCE = 1e-3
MAX_STEPS_PER_SAMPLE = 1000
SHARPNESS = 2.0
"""The log odds that a decision value of 1, which is the margin, stands for when pairs are coupled."""


def rbf_kernels(rows: Array, columns: Array, counts: Sequence[int]) -> Iterator[Array]:
    """exp(-mean squared difference) over the first `count` features, for rising counts, in one pass over them."""
    distances = np.zeros((len(rows), len(columns)), rows.dtype)
    for start, count in pairwise([0, *counts]):
        left, right = rows[:, start:count], columns[:, start:count]
        # With two more columns, one product gives |a|^2 + |b|^2 - 2ab.
        left = np.column_stack([-2 * left, np.square(left).sum(axis=1), np.ones(len(left), rows.dtype)])
        right = np.column_stack([right, np.ones(len(right), rows.dtype), np.square(right).sum(axis=1)])
        distances += left @ right.T
        kernel = distances * (-1 / count)
        yield np.exp(kernel, out=kernel)


def in_parts(samples: Array, points: Array) -> Iterator[tuple[Array, Array]]:
    """Blocks of the samples, each with its kernel to the points."""
    for rows in blocks(len(samples), BLOCK):
        yield samples[rows], next(rbf_kernels(samples[rows], points, [points.shape[1]]))


def one_against_one(codes: Array, classes: int) -> Array:
    """Machines by samples: 1 and -1 for the two sides, 0 for a sample that takes no part."""
    return np.array([(codes == a).astype(np.int8) - (codes == b) for a, b in combinations(range(classes), 2)])


def one_against_rest(codes: Array, classes: int) -> Array:
    return np.where(codes == np.arange(classes)[:, None], 1, -1).astype(np.int8)


def train(kernel: Array, sides: Array, costs: Sequence[float]) -> tuple[Array, Array]:
    """Weights, costs by machines by samples, and biases. A decision is `weights @ kernel + bias`. Costs must rise."""
    weights, biases = np.zeros((len(costs), *sides.shape), np.float32), np.zeros((len(costs), len(sides)), np.float32)
    _train(kernel.astype(np.float32, copy=False), sides, np.array(costs, np.float32), weights, biases)
    return weights, biases


def couple(decisions: Array, classes: int) -> Array:
    """From one-against-one decisions along the last axis, each class's soft worst result (Price et al. 1994)."""
    first, second = np.eye(classes, dtype=decisions.dtype)[np.array(list(combinations(range(classes), 2))).T]
    odds = np.exp((SHARPNESS * decisions).clip(-60, 60))
    return -np.log((1 / odds) @ first + odds @ second) / SHARPNESS


def mean_gradients(samples: Array, points: Array, weights: Array) -> Array:
    """Machines by features: the gradient of each decision function, averaged over the samples."""
    parts = in_parts(samples, points)
    pulls = [(weights * kernel.sum(axis=0)) @ points - weights @ kernel.T @ own for own, kernel in parts]
    return 2 * np.sum(pulls, axis=0) / (points.shape[1] * len(samples))


@njit(cache=True, nogil=True)
def _train(kernel: Array, sides: Array, costs: Array, weights: Array, biases: Array) -> None:
    for machine in range(len(sides)):
        members = np.flatnonzero(sides[machine])
        signs = sides[machine][members].astype(np.float32)
        if abs(signs.sum()) == len(signs):
            # With nobody on one side, the other always wins.
            biases[:, machine] = np.sign(signs.sum())
            continue
        own = kernel if len(members) == len(kernel) else _among(kernel, members)
        # The solution at one cost is a feasible start at a higher one, and often the answer.
        solution, errors = np.zeros(len(members), np.float32), signs.copy()
        for index, cost in enumerate(costs):
            biases[index, machine] = _solve(own, signs * cost, solution, errors)
            weights[index, machine][members] = solution


@njit(cache=True, nogil=True)
def _among(kernel: Array, members: Array) -> Array:
    own, columns = np.empty((len(members), len(members)), np.float32), members.astype(np.uint32)
    for row in range(len(members)):
        source, target = kernel[members[row]], own[row]
        for column in range(len(members)):
            target[column] = source[columns[column]]
    return own


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _solve(kernel: Array, limits: Array, weights: Array, errors: Array) -> float:
    """Improves `weights`, each between zero and its limit, and `errors`, sign less decision. Returns the bias."""
    size, zero, far = len(limits), np.float32(0), np.float32(1e30)
    lowest, highest = np.minimum(limits, zero), np.maximum(limits, zero)
    scores, top = np.empty(size, np.float32), zero
    for _ in range(MAX_STEPS_PER_SAMPLE * size):
        for k in range(size):
            scores[k] = errors[k] if weights[k] < highest[k] else -far
        rising = _arg_max(scores)
        top, row, unsettled = errors[rising], kernel[rising], np.int32(0)
        for k in range(size):
            gap = max(top - errors[k], zero) if weights[k] > lowest[k] else zero
            unsettled |= np.int32(gap > np.float32(TOLERANCE))
            scores[k] = gap * gap / max(np.float32(1) - row[k], np.float32(1e-6))
        if not unsettled:
            break
        falling = _arg_max(scores)
        other, up, down = kernel[falling], highest[rising] - weights[rising], weights[falling] - lowest[falling]
        step = np.float32(min((top - errors[falling]) / max(2 - 2 * row[falling], 1e-6), up, down))
        weights[rising] = highest[rising] if step == up else weights[rising] + step
        weights[falling] = lowest[falling] if step == down else weights[falling] - step
        for k in range(size):
            errors[k] -= step * (row[k] - other[k])
    bottom = errors[weights > lowest].min()
    return float(top + bottom) / 2


@njit(cache=True, nogil=True)
def _arg_max(scores: Array) -> int:
    """Through the numbers' bits, since a maximum of integers is vectorised and a search for one is not."""
    bits, best = scores.view(np.int32), np.int64(-(2**63))
    for k in range(len(bits)):
        ordered = np.int64(bits[k] ^ ((bits[k] >> 31) & 0x7FFFFFFF))
        best = max(best, ordered << 32 | k)
    return int(best & 0xFFFFFFFF)
