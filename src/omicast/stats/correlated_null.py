"""Enrichment p-values under a null in which the genes of a set are correlated.

Each member's score is `sqrt(correlation) * factor + sqrt(1 - correlation) * noise`, with one standard normal factor
per set. For a signed mean, this gives CAMERA's variance inflation factor (Wu and Smyth 2012). Counts and unsigned means
are strongly skewed under it, so their tails are integrated over the factor.
"""

import numpy as np
from scipy.special import bdtrc, ndtr, ndtri

from omicast.arrays import Array
from omicast.stats.enrichment import Background, Enrichment

FACTOR_VALUES = np.arange(0.05, 9, 0.1)
"""The midpoints for integrating over the factor's magnitude."""
FACTOR_WEIGHTS = np.exp(-(FACTOR_VALUES**2) / 2) / np.exp(-(FACTOR_VALUES**2) / 2).sum()


def adjust_over_representation(enrichment: Enrichment, correlations: Array, selected_share: float) -> Array:
    """Return each set's p-value, where the genes were selected by the magnitude of their scores.

    It is the hypergeometric p-value plus the tail probability that the correlation adds to a binomial overlap.
    """
    p_values = enrichment.p.copy()
    rows = np.flatnonzero((correlations > 0) & (enrichment.overlap > 0))
    correlation = correlations[rows, None]
    threshold = -ndtri(selected_share / 2)
    shift = np.sqrt(correlation) * FACTOR_VALUES
    deviation = np.sqrt(1 - correlation)
    selection_probability = ndtr((shift - threshold) / deviation) + ndtr((-shift - threshold) / deviation)
    overlap = enrichment.overlap[rows]
    size = enrichment.size[rows]
    correlated_tail = bdtrc(overlap[:, None] - 1, size[:, None], selection_probability.clip(0, 1)) @ FACTOR_WEIGHTS
    independent_tail = bdtrc(overlap - 1, size, selected_share)
    p_values[rows] += (correlated_tail - independent_tail).clip(0)
    return p_values.clip(max=1)


def compute_mean_score_z(background: Background, genes: Array, scores: Array, *, is_signed: bool) -> Array:
    """Return each set's mean normal score, as a z-score for independent genes. A gene not in `genes` has score 0.

    Unsigned scores are ranked as magnitudes, and their normal scores are squared.
    """
    from scipy.stats import rankdata

    gene_count = len(background.genes)
    indices = background.get_gene_indices(genes)
    all_scores = np.zeros(gene_count)
    all_scores[indices[indices >= 0]] = scores[indices >= 0]
    quantiles = (rankdata(all_scores) - 0.5) / gene_count
    normal_scores = ndtri(quantiles) if is_signed else ndtri((1 + quantiles) / 2) ** 2
    deviations = background.members @ (normal_scores - normal_scores.mean())
    variances = normal_scores.var() * background.size * (gene_count - background.size) / max(gene_count - 1, 1)
    return np.divide(deviations, np.sqrt(variances), out=np.zeros(len(variances)), where=variances > 0)


def compute_correlated_p(z_scores: Array, sizes: Array, correlations: Array, *, is_signed: bool) -> Array:
    """Return twice the upper tail probability of `z_scores`, which would be standard normal for independent genes.

    It is doubled because GSEA's p-value is conditional on the sign of the enrichment score.
    """
    if is_signed:
        variance_inflation = 1 + (sizes - 1) * correlations
        return np.minimum(2 * ndtr(-z_scores / np.sqrt(variance_inflation)), 1)
    correlation = correlations[:, None]
    # The standardised mean and deviation of a sum of squared scores, given the factor.
    mean = np.sqrt(sizes[:, None] / 2) * correlation * (FACTOR_VALUES**2 - 1)
    deviation = np.sqrt((1 - correlation) ** 2 + 2 * correlation * (1 - correlation) * FACTOR_VALUES**2)
    return np.minimum(2 * ndtr((mean - z_scores[:, None]) / deviation) @ FACTOR_WEIGHTS, 1)
