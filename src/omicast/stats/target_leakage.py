"""Detects features and covariates that are copies of the outcome. docs/methods.md states the rules."""

from dataclasses import dataclass

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Layer
from omicast.cohort.outcome import Outcome
from omicast.threads import blocks

BLOCK_SIZE = 512
MAX_FALSE_POSITIVE_RATE = 0.01
"""Bound on the probability that any feature of a layer matches the outcome by chance."""
MIN_MISMATCH_LIMIT = 2
MAX_DISCRETE_LEVELS = 20
MAX_INVERSION_RATE = 0.05
MIN_CORRELATION_SAMPLES = 8
MIN_SQUARED_CORRELATION = 0.998


@dataclass(frozen=True)
class Tolerance:
    """Mismatch rates of a copy, relative to the samples outside its largest level. 0 requires an exact match."""

    recoding: float
    """For a feature with a different value for each class."""
    merged_classes: float | None
    """For a feature that gives several classes the same value. `None` if such a feature is never a copy."""


# A continuous assay does not yield one constant per class. Calls are discrete, and a real one can nearly equal a class.
ASSAY_TOLERANCE = Tolerance(recoding=0.2, merged_classes=0.2)
TOLERANCE_BY_KIND = {
    "numeric": Tolerance(recoding=0.1, merged_classes=0),
    # Normalisation merges the codes 1, 2, ... of a label in a mutation table.
    "mutation": Tolerance(recoding=0.02, merged_classes=0),
    "cnv": Tolerance(recoding=0.02, merged_classes=None),
}
COVARIATE_TOLERANCE = Tolerance(recoding=0, merged_classes=None)


def find_outcome_copies(layer: Layer, outcome: Outcome) -> Array:
    """Return a mask of the features that copy `outcome`, by column name or by their values before normalisation."""
    return _find_copies(layer, outcome, TOLERANCE_BY_KIND.get(layer.kind, ASSAY_TOLERANCE))


def covariate_is_outcome(name: str, values: Array, outcome: Outcome) -> bool:
    """Return whether a covariate is an exact copy of `outcome`. A declared covariate may be a close proxy of it."""
    if values.dtype.kind == "U":
        codes = np.unique(np.strings.lower(values), return_inverse=True)[1]
        values = np.where(values == "", np.nan, codes)
    layer = Layer(values[:, None], np.array([name]), "numeric", np.ones(len(values), bool))
    return bool(_find_copies(layer, outcome, COVARIATE_TOLERANCE)[0])


def _find_copies(layer: Layer, outcome: Outcome, tolerance: Tolerance) -> Array:
    is_copy = np.isin(np.strings.lower(layer.features), [column.lower() for column in outcome.columns])
    rows = np.flatnonzero(layer.present & outcome.known)
    if len(rows) < 2:
        return is_copy
    rows = rows[np.argsort(outcome.values[rows], kind="stable")]
    outcome = outcome.take(rows)
    class_rows = _group_rows_by_class(outcome)
    feature_count = len(layer.features)
    evidence = np.zeros(feature_count)
    mismatch_counts = np.zeros(feature_count, np.int64)
    for columns in blocks(feature_count, BLOCK_SIZE):
        values = _read_source_values(layer, rows, columns)
        if outcome.kind != "class":
            is_copy[columns] |= _match_rescaling(values, outcome.values)
            max_inversions = _get_mismatch_limit(min(tolerance.recoding, MAX_INVERSION_RATE), len(rows))
            is_copy[columns] |= _match_order(values, max_inversions, feature_count)
        if len(class_rows) > 1:
            evidence[columns], mismatch_counts[columns] = _score_recodings(values, class_rows, tolerance)
    candidates = np.flatnonzero(evidence > -np.log(MAX_FALSE_POSITIVE_RATE))
    if len(candidates):
        # Only a non-constant feature with as few distinct values as the candidate could have matched by chance.
        level_counts = _count_levels(layer, rows)
        level_counts = np.sort(level_counts[level_counts > 1])
        test_counts = np.searchsorted(level_counts, len(class_rows) + mismatch_counts[candidates], side="right")
        is_copy[candidates] |= evidence[candidates] > np.log(np.maximum(test_counts, 1) / MAX_FALSE_POSITIVE_RATE)
    return is_copy


def _group_rows_by_class(outcome: Outcome) -> list[Array]:
    """Return the rows of each class, event status or level of a discrete number; no groups for a continuous number."""
    labels = outcome.values if outcome.kind == "number" else outcome.strata
    levels = np.unique(labels)
    if outcome.kind == "number" and len(levels) > min(MAX_DISCRETE_LEVELS, len(labels) // 3):
        return []
    return [np.flatnonzero(labels == level) for level in levels]


def _read_source_values(layer: Layer, rows: Array, columns: slice) -> Array:
    """Return a block of the layer, with the log transform inverted if it differs between samples."""
    values = layer.values[rows, columns]
    if layer.log_scales is None:
        return values
    scales = layer.log_scales[rows, None].astype(np.float32)
    is_unlogged = np.isnan(scales[:, 0])
    unlogged_values = values[is_unlogged]
    values[is_unlogged] = 0
    source_values = (np.exp(values * np.float32(np.log(2)), dtype=np.float32) - 1) / scales
    source_values[is_unlogged] = unlogged_values
    # Rounding to 11 mantissa bits removes the error of the round trip, so that equal source values compare equal.
    bits = source_values.view(np.uint32)
    bits += np.uint32(0x800)
    bits &= np.uint32(0xFFFFF000)
    return source_values


def _count_levels(layer: Layer, rows: Array) -> Array:
    counts = np.empty(len(layer.features), np.int64)
    for columns in blocks(len(counts), BLOCK_SIZE):
        ordered = np.sort(_read_source_values(layer, rows, columns), axis=0)
        counts[columns] = 1 + (ordered[1:] > ordered[:-1]).sum(axis=0)
    return counts


def _get_mismatch_limit(rate: float, sample_count: int) -> int:
    return max(MIN_MISMATCH_LIMIT, int(np.ceil(rate * sample_count))) if rate else 0


def _score_recodings(values: Array, class_rows: list[Array], tolerance: Tolerance) -> tuple[Array, Array]:
    """Return each feature's evidence of having one value per class (minus a log probability) and its mismatches."""
    evidence = np.zeros(values.shape[1])
    mismatch_counts = np.zeros(values.shape[1], np.int64)
    change_counts = np.zeros(values.shape[1], np.int64)
    has_nonzero_level = np.zeros(values.shape[1], bool)
    for rows in class_rows:
        magnitudes = np.abs(values[rows])
        change_counts += ((magnitudes[1:] > magnitudes[:-1]) | (magnitudes[1:] < magnitudes[:-1])).sum(axis=0)
        has_nonzero_level |= (magnitudes > 0).sum(axis=0) > (magnitudes == 0).sum(axis=0)
    # This screen excludes continuous and sparse features: a mismatch causes at most two changes within its class.
    max_changes = 2 * _get_mismatch_limit(tolerance.recoding, len(values) - max(map(len, class_rows)))
    candidates = np.flatnonzero(has_nonzero_level & (change_counts <= max_changes))
    if not len(candidates):
        return evidence, mismatch_counts

    levels = np.empty((len(class_rows), len(candidates)), values.dtype)
    match_counts = np.empty(levels.shape, np.int64)
    measured_counts = np.empty(levels.shape, np.int64)
    for index, rows in enumerate(class_rows):
        ordered = np.sort(values[np.ix_(rows, candidates)], axis=0)
        measured_counts[index] = (~np.isnan(ordered)).sum(axis=0)
        levels[index] = ordered[measured_counts[index] // 2, np.arange(len(candidates))]
        match_counts[index] = (ordered == levels[index]).sum(axis=0)
    has_majorities = ((2 * match_counts > measured_counts) | (measured_counts == 0)).all(axis=0)
    for index in np.flatnonzero(has_majorities & (np.fmax.reduce(levels) > np.fmin.reduce(levels))).tolist():
        is_measured = measured_counts[:, index] > 0
        level_codes = np.unique(levels[is_measured, index], return_inverse=True)[1]
        level_sizes = np.bincount(level_codes, match_counts[is_measured, index])
        sample_count = int(measured_counts[:, index].sum())
        mismatch_count = sample_count - int(level_sizes.sum())
        minority_count = sample_count - int(np.bincount(level_codes, measured_counts[is_measured, index]).max())
        rate = tolerance.recoding if len(level_sizes) == is_measured.sum() else tolerance.merged_classes
        if rate is None or mismatch_count > _get_mismatch_limit(rate, minority_count):
            continue
        log_pattern_probability = level_sizes @ np.log(level_sizes / level_sizes.sum())
        log_mismatch_subsets = sum(np.log((sample_count - rank) / (rank + 1)) for rank in range(mismatch_count))
        evidence[candidates[index]] = -log_pattern_probability - log_mismatch_subsets
        mismatch_counts[candidates[index]] = mismatch_count
    return evidence, mismatch_counts


def _match_order(values: Array, max_inversions: int, test_count: int) -> Array:
    """Return a mask of the features that are monotone in the outcome, by which the rows of `values` are sorted."""
    is_monotone = np.zeros(values.shape[1], bool)
    inversion_counts, step_counts = _count_inversions(values)
    candidates = np.flatnonzero((inversion_counts <= max_inversions) & (step_counts > 2 * inversion_counts + 1))
    # Forward filling makes the comparisons span missing values.
    values = values[:, candidates]
    source_rows = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))[:, None]), axis=0)
    inversion_counts, step_counts = _count_inversions(np.take_along_axis(values, source_rows, axis=0))
    # Of the n! orders of n values, at most (d + 1) ** n have d descents or fewer, and as many have d ascents or fewer.
    log_factorials = np.cumsum(np.log(np.arange(1, len(values) + 1)))
    evidence = log_factorials[step_counts] - (step_counts + 1) * np.log1p(inversion_counts)
    is_significant = evidence > np.log(2 * test_count / MAX_FALSE_POSITIVE_RATE)
    is_monotone[candidates] = is_significant & (inversion_counts <= max_inversions)
    return is_monotone


def _count_inversions(values: Array) -> tuple[Array, Array]:
    """Return per column the steps between consecutive rows that oppose the prevailing direction, and all steps."""
    ascent_counts = (values[1:] > values[:-1]).sum(axis=0)
    descent_counts = (values[1:] < values[:-1]).sum(axis=0)
    return np.minimum(ascent_counts, descent_counts), ascent_counts + descent_counts


def _match_rescaling(values: Array, numbers: Array) -> Array:
    """Return a mask of the features that are `numbers` in another unit, rounded or on a log scale."""
    is_measured = ~np.isnan(values)
    counts = np.maximum(is_measured.sum(axis=0), 1)
    centred = np.where(is_measured, values - np.nansum(values, axis=0, dtype=np.float64) / counts, 0)
    sums_of_squares = np.einsum("ij,ij->j", centred, centred)
    weights = is_measured.astype(np.float64)
    is_match = np.zeros(values.shape[1], bool)
    for target in (numbers, np.log1p(np.abs(numbers))):
        target = target - target.mean()
        target_squares = np.square(target) @ weights - np.square(target @ weights) / counts
        is_correlated = np.square(target @ centred) > MIN_SQUARED_CORRELATION * sums_of_squares * target_squares
        is_match |= is_correlated & (target_squares > 1e-12)
    return is_match & (counts >= MIN_CORRELATION_SAMPLES)
