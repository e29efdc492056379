"""Ridge solutions along a path of penalties. A solution is features by outputs, with the intercepts as a last row."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize

from omicast.arrays import Array
from omicast.stats.losses import Loss

MAX_EXACT, KRYLOV_AXES, KRYLOV_EXTRA = 1200, 400, 7
"""An exact decomposition is cubic. With more samples and features than this, a linear one takes its place."""
CURVATURE = 0.1
"""A likelihood's usual second derivative per sample. It sets the solver's speed, not its answer."""


def principal_coordinates(x: Array) -> tuple[Array, Callable[[Array], Array]]:
    """The samples on their principal axes, and the way back for weights.

    A ridge fit is the same there, has at most as many columns as samples, and converges in a few steps.
    """
    if not x.size:
        return x, lambda weights: weights
    wide = x.shape[1] > len(x)
    variances, vectors = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    kept = variances > 1e-9 * variances[-1]
    vectors, lengths = vectors[:, kept], np.sqrt(variances[kept])
    if wide:
        return vectors * lengths, lambda weights: x.T @ (vectors / lengths @ weights)
    return x @ vectors, lambda weights: vectors @ weights


@dataclass(frozen=True)
class Ridges:
    """Ridge fits of one matrix, which share its decomposition. Each gives penalties by rows of a solution."""

    centre: Array
    rotated: Array
    """The centred samples, on axes along which they are uncorrelated."""
    unrotate: Callable[[Array], Array]

    @classmethod
    def of(cls, x: Array, targets: Array) -> Self:
        """Beyond `MAX_EXACT` the axes depend on `targets`, and suit only models of the same outcome."""
        centre = x.mean(axis=0)
        if min(x.shape) <= MAX_EXACT:
            return cls(centre, *principal_coordinates(x - centre))
        axes, projected = _krylov_axes(x - centre, targets)
        rotated, unrotate = principal_coordinates(projected)
        return cls(centre, rotated, lambda weights: axes @ unrotate(weights))

    def least_squares(self, targets: Array, penalties: Iterable[float]) -> Array:
        """Minimises the squared error plus the penalty times the squared weights."""
        mean, squares = targets.mean(axis=0), np.einsum("ij,ij->j", self.rotated, self.rotated)[:, None]
        products = self.rotated.T @ (targets - mean)
        return self._on_features([np.vstack([products / (squares + float(one)), mean]) for one in penalties])

    def likelihood(self, loss: Loss, outputs: int, penalties: Iterable[float]) -> Array:
        """Stops at a tolerance that single precision can meet."""
        return self._on_features(list(likelihood_path(self.rotated, loss, outputs, penalties, tolerance=1e-5)))

    def _on_features(self, solutions: list[Array]) -> Array:
        joined = np.hstack(solutions).astype(np.result_type(self.rotated, np.float32))
        weights = self.unrotate(joined[:-1])
        return np.array(np.hsplit(np.vstack([weights, joined[-1] - self.centre @ weights]), len(solutions)))


def _krylov_axes(x: Array, targets: Array) -> tuple[Array, Array]:
    """The space that conjugate gradients would search for these targets, and the samples in it.

    A few random targets speed it up, and bring in the leading principal axes.
    """
    extra = np.random.default_rng(0).standard_normal((len(x), KRYLOV_EXTRA))
    blocks = [np.hstack([targets, extra]).astype(x.dtype)]
    axes = np.empty((x.shape[1], 0), x.dtype)
    while axes.shape[1] < KRYLOV_AXES:
        block = (blocks[-1].T @ x).T
        for _ in range(2):  # Once leaves rounding errors that grow with each step.
            block = np.linalg.qr(block - axes @ (axes.T @ block))[0]
        axes = np.hstack([axes, block])
        blocks.append(x @ block)
    if np.allclose(axes.sum(axis=1) @ axes, 1, atol=1e-3):
        return axes, np.hstack(blocks[1:])
    # A matrix of low rank runs out of directions, and an axis that came twice would have half the penalty.
    axes = np.linalg.qr(axes)[0]
    return axes, x @ axes


def least_squares_path(x: Array, targets: Array, penalties: Iterable[float]) -> Iterator[Array]:
    return iter(Ridges.of(x, targets).least_squares(targets, penalties))


def likelihood_path(
    x: Array, loss: Loss, outputs: int, penalties: Iterable[float], tolerance: float = 1e-7
) -> Iterator[Array]:
    """Minimises the loss plus half the penalty times the squared weights, each time from the last solution."""
    design = np.column_stack([x, np.ones(len(x), x.dtype)])
    solution = np.zeros((design.shape[1], outputs))
    for penalty in penalties:
        solution = _descend(design, loss, penalty, solution, tolerance)
        yield solution


def _descend(design: Array, loss: Loss, penalty: float, start: Array, tolerance: float) -> Array:
    penalties = np.full((design.shape[1], 1), penalty)
    penalties[-1] = 1e-3  # Just enough to keep the intercept of a class with no sample finite.
    scale = (CURVATURE * np.einsum("ij,ij->j", design, design)[:, None] + penalties) ** -0.5

    def objective(scaled: Array) -> tuple[float, Array]:
        weights = scaled.reshape(start.shape) * scale
        value, gradient = loss((design @ weights.astype(design.dtype)).astype(np.float64))
        slopes, shrinkage = (gradient.T.astype(design.dtype) @ design).T, penalties * weights
        return value + 0.5 * np.vdot(shrinkage, weights), ((slopes + shrinkage) * scale).ravel()

    options = {"maxiter": 300, "ftol": tolerance, "gtol": 1e-4, "maxcor": 6}
    result = minimize(objective, (start / scale).ravel(), jac=True, method="L-BFGS-B", options=options)
    return result.x.reshape(start.shape) * scale
