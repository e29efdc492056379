"""The level and the spread of each sample across a layer's features, which a change of unit moves together."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from omicast.arrays import Array
from omicast.threads import blocks

BLOCK_SIZE = 1000
MIN_FEATURES_FOR_SPREAD = 5
MAX_STANDARD_ERRORS = 3.0
MEDIAN_STANDARD_ERROR = 1.2533
"""The standard error of a normal sample's median, relative to that of its mean."""
NORMAL_QUANTILE_95 = 1.645


@dataclass(frozen=True)
class SampleScales:
    """Arrays with one value per sample; NaN where a statistic is undefined."""

    levels: Array
    """The median z-score of the observed features."""
    log_spreads: Array
    """The log of the standard deviation across the observed features, relative to its expected value."""
    means: Array
    expected_means: Array

    @classmethod
    def measure(cls, values: Array, feature_means: Array, feature_deviations: Array) -> Self:
        statistics = np.full((4, len(values)), np.nan)
        rows = np.flatnonzero(~np.isnan(values).all(axis=1))
        for block in blocks(len(rows), BLOCK_SIZE):
            statistics[:, rows[block]] = _measure_block(values[rows[block]], feature_means, feature_deviations)
        return cls(*statistics)


def _measure_block(values: Array, feature_means: Array, feature_deviations: Array) -> list[Array]:
    values = values.astype(np.float64)
    is_observed = ~np.isnan(values)
    profiles = np.broadcast_to(feature_means.astype(np.float64), values.shape)
    variances = np.broadcast_to(np.square(feature_deviations, dtype=np.float64), values.shape)
    levels = np.nanmedian((values - feature_means) / np.maximum(feature_deviations, 1e-12), axis=1)
    expected_variances = profiles.var(axis=1, where=is_observed) + variances.mean(axis=1, where=is_observed)
    ratios = values.var(axis=1, where=is_observed) / np.maximum(expected_variances, 1e-24)
    ratios[(ratios < 1e-20) | (is_observed.sum(axis=1) < MIN_FEATURES_FOR_SPREAD)] = np.nan
    means = values.mean(axis=1, where=is_observed)
    return [levels, np.log(ratios) / 2, means, profiles.mean(axis=1, where=is_observed)]


@dataclass(frozen=True)
class Tolerance:
    """The training distribution of a per-sample statistic, as limits for the median of a new cohort."""

    median: float
    low: float
    high: float
    """The range of medians that a subpopulation of the training cohort can have."""
    lower_deviation: float
    upper_deviation: float
    training_size: int

    @classmethod
    def fit(cls, statistic: Array, tail_share: float) -> Self | None:
        statistic = statistic[~np.isnan(statistic)]
        if len(statistic) < 2:
            return None
        low, high = np.quantile(statistic, [tail_share, 1 - tail_share]).tolist()
        fifth, median, ninety_fifth = np.quantile(statistic, [0.05, 0.5, 0.95]).tolist()
        lower_deviation = (median - fifth) / NORMAL_QUANTILE_95
        upper_deviation = (ninety_fifth - median) / NORMAL_QUANTILE_95
        return cls(median, low, high, lower_deviation, upper_deviation, len(statistic))

    def compute_limits(self, sample_count: int, min_difference: float) -> tuple[float, float]:
        """Limits for the median of `sample_count` samples, at least `min_difference` from the training median."""
        # The last factor approximates Student's t, as the deviations are themselves estimates.
        margin = MAX_STANDARD_ERRORS * MEDIAN_STANDARD_ERROR * np.sqrt(1 / sample_count + 1 / self.training_size)
        margin *= 1 + 10 / self.training_size
        low = min(self.low, self.median - min_difference) - margin * self.lower_deviation
        high = max(self.high, self.median + min_difference) + margin * self.upper_deviation
        return low, high
