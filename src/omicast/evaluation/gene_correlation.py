"""Each gene set's correlation in a cohort, with the outcome and the batches regressed out."""

from collections.abc import Mapping

import numpy as np

from omicast.arrays import Array, at_random
from omicast.cohort.data import Data, Layer
from omicast.cohort.outcome import Outcome
from omicast.stats.enrichment import Background, gene_symbols
from omicast.stats.set_correlation import SetCorrelations, compute_unit_residuals, estimate_set_correlations

MAX_DONORS = 300
"""A larger cohort's correlations are estimated from a random subset."""


def estimate_layer_correlations(
    data: Data, outcome: Outcome, backgrounds: Mapping[str, Background], patterns: Mapping[str, str | None]
) -> dict[str, SetCorrelations]:
    """Return the correlations for each layer of `backgrounds`, from one sample per donor with a known outcome."""
    correlations = {}
    for name, background in backgrounds.items():
        layer = data.layers[name]
        rows = np.flatnonzero(layer.present & outcome.known)
        if not len(rows):
            continue
        rows = at_random(rows[np.unique(data.donors[rows], return_index=True)[1]], MAX_DONORS)
        regressors = _encode_outcome(outcome.take(rows))
        if len(data.batches):
            batches = data.batches[rows]
            regressors = np.column_stack([regressors, batches[:, None] == np.unique(batches)])
        values = _select_gene_values(layer.take(rows), background, patterns[name])
        correlations[name] = estimate_set_correlations(compute_unit_residuals(values, regressors), background)
    return correlations


def _encode_outcome(outcome: Outcome) -> Array:
    if outcome.kind == "class":
        return outcome.one_hot
    if outcome.kind == "number":
        return outcome.values[:, None]
    # A gene's Cox score statistic is its product with the martingale residuals of the null model.
    is_at_risk = outcome.values[:, None] >= outcome.values[outcome.events]
    cumulative_hazards = is_at_risk @ (1 / is_at_risk.sum(axis=0))
    return np.asarray(outcome.events - cumulative_hazards)[:, None]


def _select_gene_values(layer: Layer, background: Background, pattern: str | None) -> Array:
    """Return samples by the genes of `background`. A gene with several features takes the one with the widest range."""
    ranges = np.nan_to_num(np.fmax.reduce(layer.values) - np.fmin.reduce(layer.values))
    order = np.argsort(-ranges, kind="stable")
    gene_indices = background.get_gene_indices(gene_symbols(layer.features[order], pattern))
    return layer.values.take(order[np.unique(gene_indices, return_index=True)[1]], axis=1)
