"""Converts a layer to unit vectors whose dot products measure what is specific to two samples."""

from dataclasses import dataclass

import numpy as np

from omicast.arrays import Array
from omicast.stats.association import strongest
from omicast.threads import blocks

MAX_FEATURES = 2000
BLOCK_VALUES = 2**21
PRIOR_READ_COUNT = 4
"""Added to counts before the logarithm, which makes low counts comparable between sequencing depths."""
LOW_LEVEL_COUNT = 100
MIN_RELIABILITY = 0.05
MAX_SHRUNK_COMPONENTS = 20
SAMPLES_PER_COMPONENT = 8
MAX_VARIANCE_RATIO = 2
"""The limit on a leading component's variance, as a multiple of the variance of the last component computed."""
MIN_RELATIVE_NORM = 0.25
"""A row with a smaller fraction of the median norm is the cohort's average, as an imputed row is."""


@dataclass(frozen=True)
class Profiles:
    """The rows of one layer that the cohort's samples use."""

    kind: str
    indices: Array
    """Per sample, its row of `values` and `vectors`; -1 if it lacks the layer."""
    values: Array
    """The most variable features, NaN where missing."""
    reliabilities: Array
    """Per feature, the fraction of variance that is not Poisson noise, relative to the best tenth; 1 unless counts."""
    vectors: Array
    """Unit rows, or zeros for a row without information."""


def compute_profiles(values: Array, kind: str, layer_rows: Array) -> Profiles:
    """Return the profiles of the rows of `values` in `layer_rows`, which has -1 for a sample without the layer."""
    used_rows = np.unique(layer_rows[layer_rows >= 0])
    indices = np.where(layer_rows >= 0, np.searchsorted(used_rows, layer_rows), -1)
    selected, reliabilities = _select_features(values, kind, used_rows)
    if selected.size == 0:
        return Profiles(kind, indices, selected, reliabilities, selected)
    vectors = selected - np.nanmean(selected, axis=0)
    vectors[np.isnan(vectors)] = 0
    variances = np.square(vectors).mean(axis=0)
    # Adding the median variance keeps nearly constant features from being amplified.
    vectors *= reliabilities / np.sqrt(variances + np.median(variances))
    norms = np.linalg.norm(vectors, axis=1)
    vectors[norms <= MIN_RELATIVE_NORM * np.median(norms)] = 0
    if selected.shape[1] > 1:
        vectors[np.fmax.reduce(selected, axis=1) == np.fmin.reduce(selected, axis=1)] = 0
    vectors = shrink_leading_components(normalise_rows(vectors), min_variance=1.0)
    return Profiles(kind, indices, selected, reliabilities, normalise_rows(vectors))


def normalise_rows(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def _select_features(values: Array, kind: str, rows: Array) -> tuple[Array, Array]:
    """Return the most variable features of `rows` and their reliabilities, without copying the whole layer."""
    if len(rows) < 2:
        return np.zeros((len(rows), 0), np.float32), np.zeros(0, np.float32)
    read_cpms = _estimate_read_cpms(values, rows) if kind == "counts" else None
    prior_cpm = 1.0 if read_cpms is None else max(PRIOR_READ_COUNT * float(np.quantile(read_cpms, 0.75)), 1.0)

    def read_columns(columns: Array | slice) -> Array:
        block = values[:, columns] if isinstance(columns, slice) else values.take(columns, axis=1)
        block = block[rows].astype(np.float32, copy=False)
        if prior_cpm == 1:
            return block
        return np.log2(np.exp2(block) + np.float32(prior_cpm - 1))

    variances = np.zeros(values.shape[1])
    reliabilities = np.ones(values.shape[1], np.float32)
    for columns in blocks(values.shape[1], BLOCK_VALUES // len(rows)):
        block = read_columns(columns)
        variances[columns] = _sum_squared_deviations(block)
        if read_cpms is not None and values.shape[1] >= LOW_LEVEL_COUNT:
            # The delta method gives the Poisson variance of log2(CPM + prior_cpm).
            shifted_cpms = np.exp2(block)
            noise = read_cpms @ np.nan_to_num((shifted_cpms - prior_cpm) / np.square(shifted_cpms * np.log(2)))
            reliabilities[columns] = np.clip(1 - noise / np.maximum(variances[columns], 1e-12), MIN_RELIABILITY, 1)
    selected = strongest(variances * np.square(reliabilities), MAX_FEATURES)
    selected = selected[variances[selected] > 0]
    reliabilities = reliabilities[selected]
    if len(selected):
        reliabilities = np.minimum(reliabilities / np.quantile(reliabilities, 0.9), 1)
    return read_columns(selected), reliabilities


def _sum_squared_deviations(values: Array) -> Array:
    # Subtracting the minimum gives a constant feature a sum of exactly 0.
    shifted = values - np.fmin.reduce(values)
    is_missing = np.isnan(shifted)
    shifted[is_missing] = 0
    observed_counts = np.maximum(len(shifted) - is_missing.sum(axis=0), 1)
    shifted -= shifted.sum(axis=0) / observed_counts.astype(np.float32)
    shifted[is_missing] = 0
    return np.einsum("ij,ij->j", shifted, shifted)


def _estimate_read_cpms(values: Array, rows: Array) -> Array:
    """Return the CPM of one read in each of `rows`: the smallest step between its low values, log2(1 + CPM)."""
    read_cpms = np.zeros(len(rows))
    for index, row in enumerate(rows):
        levels = np.unique(values[row][values[row] > 0])[:LOW_LEVEL_COUNT].astype(np.float64)
        if len(levels):
            read_cpms[index] = np.diff(np.exp2(levels), prepend=1).min()
    return read_cpms


def shrink_leading_components(vectors: Array, min_variance: float) -> Array:
    """Limit the variance of the leading principal components, which batches and subtypes dominate.

    The limit is at least `min_variance`, a sum of squares: one unit row contributes 1.
    """
    component_count = min(MAX_SHRUNK_COMPONENTS, min(vectors.shape) // SAMPLES_PER_COMPONENT)
    if component_count < 2:
        return vectors
    axes = np.random.default_rng(0).standard_normal((vectors.shape[1], component_count + 5), np.float32)
    for _ in range(2):
        axes = np.linalg.qr(vectors.T @ (vectors @ axes))[0]
    scores = vectors @ axes
    variances, rotation = np.linalg.eigh(scores.T @ scores)
    limit = max(MAX_VARIANCE_RATIO * float(variances[-component_count]), min_variance)
    removed_fractions = 1 - np.sqrt(limit / np.maximum(variances, limit))
    return vectors - (scores @ rotation * removed_fractions) @ (axes @ rotation).T
