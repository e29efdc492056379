"""The correlation between the genes of each set, beyond that of genes drawn at random."""

from dataclasses import dataclass

import numpy as np

from omicast.arrays import Array, at_random
from omicast.stats.enrichment import Background

MAX_GENES_PER_SET = 200
"""A larger set's correlation is estimated from a random subset."""
MAX_CORRELATION = 0.99
MIN_DEGREES_OF_FREEDOM = 3


@dataclass(frozen=True)
class SetCorrelations:
    """One value per set of a `Background`, from 0 to `MAX_CORRELATION`."""

    signed: Array
    """The mean correlation, which inflates the variance of a signed score's mean."""
    unsigned: Array
    """The root mean squared correlation: the magnitudes of two scores covary whatever the sign of their correlation."""


def compute_unit_residuals(values: Array, regressors: Array) -> Array:
    """Return genes by samples: residuals of norm 1, so that a dot product is a correlation; 0 for a constant gene.

    `values` is samples by genes, and a NaN counts as the gene's mean. If `regressors` would leave fewer than
    `MIN_DEGREES_OF_FREEDOM`, only the mean is removed.
    """
    from scipy.linalg import orth

    is_measured = ~np.isnan(values)
    means = np.nansum(values, axis=0, dtype=np.float64) / is_measured.sum(axis=0).clip(1)
    residuals = np.where(is_measured, values - means.astype(np.float32), np.float32(0))
    total_norms = np.linalg.norm(residuals, axis=0)
    basis = orth(regressors - regressors.mean(axis=0)).astype(np.float32)
    if len(values) - 1 - basis.shape[1] >= MIN_DEGREES_OF_FREEDOM:
        residuals -= basis @ (basis.T @ residuals)
    norms = np.linalg.norm(residuals, axis=0)
    # A gene that the regressors explain fully has only rounding error left.
    residuals /= np.where(norms > 1e-4 * total_norms, norms, np.float32(np.inf))
    return np.ascontiguousarray(residuals.T)


def estimate_set_correlations(residuals: Array, background: Background) -> SetCorrelations:
    """`residuals` is from `compute_unit_residuals`, with a row for each gene of `background`.

    The tests compare a set with the other genes, so what counts is the covariance of that difference: the mean within
    the set, minus twice the mean between the set and all genes, plus the mean among all. This is 0 on average for a
    random set, and cancels the sampling bias of squared correlations.
    """
    signed = np.zeros(len(background.names))
    squared = np.zeros(len(background.names))
    varies = residuals.any(axis=1)
    other_count = max(int(varies.sum()) - 1, 1)
    mean_with_others = (residuals @ residuals.sum(axis=0) - 1) / other_count
    mean_square_with_others = (
        np.einsum("ij,ij->i", residuals @ (residuals.T @ residuals), residuals) - 1
    ) / other_count
    overall_mean = mean_with_others[varies].sum() / (other_count + 1)
    overall_mean_square = mean_square_with_others[varies].sum() / (other_count + 1)
    for row in range(len(background.names)):
        genes = background.get_member_indices(row)
        genes = at_random(genes[varies[genes]], MAX_GENES_PER_SET)
        if len(genes) < 2:
            continue
        member_residuals = residuals[genes]
        correlations = member_residuals @ member_residuals.T
        np.fill_diagonal(correlations, 0)
        pair_count = len(genes) * (len(genes) - 1)
        signed[row] = correlations.sum() / pair_count - 2 * mean_with_others[genes].mean() + overall_mean
        mean_square = np.vdot(correlations, correlations) / pair_count
        squared[row] = mean_square - 2 * mean_square_with_others[genes].mean() + overall_mean_square
    return SetCorrelations(signed.clip(0, MAX_CORRELATION), np.sqrt(squared.clip(0, MAX_CORRELATION**2)))
