"""A ridge regression on blocks of columns, with each block's prior variance chosen by marginal likelihood."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from omicast.arrays import Array

FIXED_VARIANCE = 1e5
"""The prior variance of an unpenalized column. All variances are relative to the noise variance."""
INITIAL_VARIANCE = 0.3
MIN_VARIANCE = 1e-3
"""A block is dropped when its prior variance times the number of donors falls below this."""
MAX_VARIANCE = 1e3
SPARSITY = 0.25
"""Added to a block's degrees of freedom in MacKay's update, so that a block without evidence decays to zero."""
MAX_ITERATIONS = 20
TOLERANCE = 0.05


class VarianceFit(NamedTuple):
    variances: Array
    """Shape (n_blocks,): the prior variance of each block; zero for a block that was dropped."""
    log_evidence: float
    """The log marginal likelihood, up to a constant that does not depend on the blocks."""


class NuisanceRegression:
    """Regresses any targets on one design matrix.

    Parameters
    ----------
    fixed_columns
        Shape (n_samples, n_fixed): unpenalized columns, which must span the intercept.
    blocks
        Penalized blocks, each of shape (n_samples, n_columns).
    weights
        Shape (n_samples,). Their sum is the number of independent observations.
    """

    def __init__(self, fixed_columns: Array, blocks: Sequence[Array], weights: Array) -> None:
        self.root_weights = np.sqrt(weights)[:, None]
        # In an orthonormal basis of the columns, each step is cubic in the shorter side of the design matrix.
        self.basis, self.coordinates = np.linalg.qr(np.hstack([fixed_columns, *blocks]) * self.root_weights)
        self.block_count = len(blocks)
        widths = [fixed_columns.shape[1], *(block.shape[1] for block in blocks)]
        self.block_indices = np.repeat(np.arange(len(widths)), widths)
        self.observation_count = max(float(weights.sum()) - fixed_columns.shape[1], 1.0)

    def fit_variances(self, targets: Array) -> VarianceFit:
        """Estimate the block variances that `targets`, of shape (n_samples, n_targets), share (MacKay 1992)."""
        weighted_targets = targets * self.root_weights
        projections = self.basis.T @ weighted_targets
        total_squares = max(float(np.square(weighted_targets).sum()), 1e-300)
        orthogonal_squares = total_squares - np.square(projections).sum()
        target_count = targets.shape[1]
        variances = np.full(self.block_count, INITIAL_VARIANCE)
        for _ in range(MAX_ITERATIONS):
            precision = self._compute_precision(variances)
            residuals = precision @ projections
            residual_squares = max(orthogonal_squares + np.vdot(residuals, projections), 1e-6 * total_squares)
            noise_variance = residual_squares / (target_count * self.observation_count)
            column_traces = np.einsum("ij,ij->j", self.coordinates, precision @ self.coordinates)
            degrees_of_freedom = variances * self._sum_by_block(column_traces)
            squared_norms = variances**2 * self._sum_by_block(np.square(self.coordinates.T @ residuals).sum(axis=1))
            updated = squared_norms / (noise_variance * (target_count * degrees_of_freedom + SPARSITY))
            updated = np.where(updated * self.observation_count < MIN_VARIANCE, 0, updated.clip(0, MAX_VARIANCE))
            if np.allclose(updated, variances, rtol=TOLERANCE, atol=0):
                break
            variances = updated
        log_likelihood = np.linalg.slogdet(precision)[1] - self.observation_count * np.log(residual_squares)
        return VarianceFit(variances, float(target_count * log_likelihood / 2))

    def compute_residuals(self, targets: Array, variances: Array) -> tuple[Array, Array]:
        """Return the weighted residuals of `targets`, and the fraction of each sample's noise variance that is lost."""
        precision = self._compute_precision(variances)
        weighted_targets = targets * self.root_weights
        projections = self.basis.T @ weighted_targets
        residuals = weighted_targets - self.basis @ (projections - precision @ projections)
        lost_variance = np.eye(len(precision)) - precision @ precision
        return residuals, np.einsum("ij,ij->i", self.basis @ lost_variance, self.basis)

    def _compute_precision(self, variances: Array) -> Array:
        """Return the inverse of the targets' marginal covariance in `basis`, which maps them to their residuals."""
        column_variances = np.append(FIXED_VARIANCE, variances)[self.block_indices]
        columns = np.flatnonzero(column_variances)
        factors = self.coordinates[:, columns] * np.sqrt(column_variances[columns])
        return np.linalg.inv(factors @ factors.T + np.eye(len(factors)))

    def _sum_by_block(self, column_values: Array) -> Array:
        return np.bincount(self.block_indices, column_values)[1:]
