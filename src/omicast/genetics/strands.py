"""Infers the strand of palindromic (A/T and C/G) sites from their allele frequencies.

Frequencies are compared on the arcsine scale, where the sampling variance depends only on the allele count.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from omicast.arrays import Array

MIN_ANCHORS = 20
MIN_DRIFT = 0.02
DEFAULT_DRIFT = 0.07
"""Standard deviations of the difference between two populations. The default corresponds to an Fst of 0.01."""
OUTLIER_SHARE = 0.1
OUTLIER_DRIFT = 0.12
"""The wide component of the likelihood: the frequency of an associated site also depends on the share of cases."""
MAX_Z = 3.29
"""A frequency fits a strand unless its two-sided p-value is under 0.001."""
MIN_Z_AGAINST_CONSENSUS = 2.81
"""A two-sided p-value of 0.005."""
FLIP_RATES = np.array([0.02, 0.5, 0.98])
FLIP_RATE_PRIOR = np.array([0.98, 0.01, 0.01])
"""Palindromic sites usually follow the consensus strand, but a strand conversion can omit some or all of them."""
MIN_POSTERIOR_TO_FLIP = 0.8
MAX_POSTERIOR_TO_KEEP = 0.05
MIN_POSTERIOR_WITHOUT_CONSENSUS = 0.99


@dataclass(frozen=True)
class Frequencies:
    """Arcsine-transformed allele frequencies per site, with the sampling variance of their difference."""

    observed: Array
    expected: Array
    variance: Array

    @classmethod
    def from_counts(cls, genotype_counts: Array, training_means: Array, training_size: int) -> Self:
        """`genotype_counts` is sites by the number of people with 0, 1 and 2 copies."""
        allele_count = 2 * genotype_counts.sum(axis=1)
        copy_count = genotype_counts[:, 1] + 2 * genotype_counts[:, 2]
        observed = _transform_counts(copy_count, allele_count)
        expected = _transform_counts(training_means * training_size, 2 * training_size)
        return cls(observed, expected, 1 / (4 * allele_count + 2) + 1 / (8 * training_size + 2))


def _transform_counts(copy_count: Array, allele_count: Array | int) -> Array:
    """Anscombe's variance-stabilising transformation of a binomial count."""
    return np.arcsin(np.sqrt((copy_count + 3 / 8) / (allele_count + 3 / 4)))


def infer_strands(frequencies: Frequencies, is_palindromic: Array, *, has_consensus: bool) -> tuple[Array, Array]:
    """Return, per site, whether it counts the other allele, and whether its strand is resolved.

    With `has_consensus`, `frequencies.observed` is oriented by the strand that the non-palindromic sites share.
    """
    drift = _estimate_drift(frequencies, ~is_palindromic)
    variance = frequencies.variance[is_palindromic] + drift**2
    observed = frequencies.observed[is_palindromic]
    expected = frequencies.expected[is_palindromic]
    unflipped_error = observed - expected
    flipped_error = np.pi / 2 - observed - expected
    log_ratio = _compute_log_likelihood(flipped_error, variance) - _compute_log_likelihood(unflipped_error, variance)
    fits_unflipped = np.square(unflipped_error) < MAX_Z**2 * variance
    fits_flipped = np.square(flipped_error) < MAX_Z**2 * variance

    if has_consensus:
        posterior, is_consensus_followed = _compute_flip_posterior(log_ratio)
        flipped = fits_flipped & (posterior > MIN_POSTERIOR_TO_FLIP)
        unflipped = posterior < MAX_POSTERIOR_TO_KEEP
        if is_consensus_followed:
            # Only a significant difference overrides the consensus, so a few people's genotypes do not.
            is_significant = np.square(unflipped_error) > MIN_Z_AGAINST_CONSENSUS**2 * variance
            unflipped |= ~is_significant
            flipped &= is_significant
    else:
        min_log_ratio = np.log(MIN_POSTERIOR_WITHOUT_CONSENSUS / (1 - MIN_POSTERIOR_WITHOUT_CONSENSUS))
        flipped = fits_flipped & (log_ratio > min_log_ratio)
        unflipped = fits_unflipped & (log_ratio < -min_log_ratio)

    is_flipped = np.zeros(len(is_palindromic), bool)
    is_flipped[is_palindromic] = flipped
    is_resolved = ~is_palindromic
    is_resolved[is_palindromic] = flipped | unflipped
    return is_flipped, is_resolved


def _estimate_drift(frequencies: Frequencies, is_anchor: Array) -> float:
    """The standard deviation of the frequency differences that sampling error does not explain."""
    if is_anchor.sum() < MIN_ANCHORS:
        return DEFAULT_DRIFT
    excess_variance = np.square(frequencies.observed - frequencies.expected) - frequencies.variance
    return float(np.sqrt(max(excess_variance[is_anchor].mean(), MIN_DRIFT**2)))


def _compute_log_likelihood(error: Array, variance: Array) -> Array:
    wide_variance = variance + OUTLIER_DRIFT**2
    narrow = np.log(1 - OUTLIER_SHARE) - (np.square(error) / variance + np.log(variance)) / 2
    wide = np.log(OUTLIER_SHARE) - (np.square(error) / wide_variance + np.log(wide_variance)) / 2
    return np.logaddexp(narrow, wide)


def _compute_flip_posterior(log_ratio: Array) -> tuple[Array, bool]:
    """Return each site's probability of a flip, and whether the lowest of `FLIP_RATES` is the most probable."""
    flipped = np.log(FLIP_RATES)[:, None] + log_ratio
    marginal = np.logaddexp(flipped, np.log(1 - FLIP_RATES)[:, None])
    log_weights = np.log(FLIP_RATE_PRIOR) + marginal.sum(axis=1)
    weights = np.exp(log_weights - np.logaddexp.reduce(log_weights))
    return weights @ np.exp(flipped - marginal), bool(weights.argmax() == 0)
