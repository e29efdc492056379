"""Bounds the evidence that two profiles can give by their information content, in nats."""

import math
from functools import cached_property

import numpy as np

from omicast.arrays import Array
from omicast.stats.sample_profiles import Profiles, normalise_rows, shrink_leading_components

DISCRETE_KINDS = ("mutation", "cnv")
MIN_MODAL_FRACTION = 0.3
"""A layer is discrete if its median feature has its median value in this fraction of the samples."""
NEUTRAL_COPY_NUMBER = 0.3
"""A copy number within this many of the layer's standard deviations of the feature's median is not an event."""
MAX_TIE_FRACTION = 0.25
MAX_RARE_TIES = 4
"""A value that fewer samples have is rare, however small the cohort."""
MIN_EQUAL_FEATURES = 5
MAX_REFERENCE_ROWS = 64
MAX_CORRELATION_ROWS = 500
MIN_SQUARED_CORRELATION = 0.25
MAX_CHANCE_CORRELATION = 3
"""In standard errors."""


class SharedInformation:
    """Statistics are computed on first use, because most layers have no candidate pair."""

    def __init__(self, profiles: Profiles) -> None:
        self.kind = profiles.kind
        self.values = profiles.values
        self.vectors = profiles.vectors
        self.reliabilities = profiles.reliabilities

    def measure_pair(self, first: int, second: int) -> float:
        """Return minus the log probability that unrelated samples agree as the rows `first` and `second` do."""
        if self.is_discrete:
            return min(self._measure_shared_events(first, second), self._measure_shared_events(second, first))
        return self._measure_rank_agreement(first, second)

    def measure_row(self, row: int) -> float:
        """Return the information that an exact copy of `row` would share with it."""
        return self.measure_pair(row, row)

    def _measure_rank_agreement(self, first: int, second: int) -> float:
        """Return the evidence of the rows' rank correlation, which a few outlying features cannot produce."""
        ranks, tie_fractions = self._compute_ranks(first)
        other_ranks, other_tie_fractions = self._compute_ranks(second)
        # A common value, such as a detection limit, is no evidence. A missing value has a tie fraction of 1.
        max_tie_fraction = max(MAX_TIE_FRACTION, MAX_RARE_TIES / len(self.values))
        is_used = np.maximum(tie_fractions, other_tie_fractions) < min(max_tie_fraction, 1)
        values = self.values[first, is_used]
        if len(values) >= MIN_EQUAL_FEATURES and np.array_equal(values, self.values[second, is_used]):
            # Correlation between features does not explain equality, but features with the same value count once.
            distinct_indices = np.unique(values, return_index=True)[1]
            return float(-np.log(tie_fractions[is_used][distinct_indices]).sum())
        weights = (self._feature_weights * self.reliabilities)[is_used]
        degrees_of_freedom = weights.sum() - 2
        if degrees_of_freedom <= 0:
            return 0.0
        pair_ranks = np.stack([ranks[is_used], other_ranks[is_used]])
        covariance = np.cov(pair_ranks, aweights=weights)
        if covariance[0, 1] <= 0:
            return 0.0
        unexplained_fraction = 1 - covariance[0, 1] ** 2 / (covariance[0, 0] * covariance[1, 1])
        evidence = -degrees_of_freedom / 2 * np.log(max(unexplained_fraction, 1e-9))
        exact_copy_evidence = -weights @ np.log(tie_fractions[is_used])
        return float(min(evidence, exact_copy_evidence))

    def _compute_ranks(self, row: int) -> tuple[Array, Array]:
        """Return per feature the quantile of the value in `row`, and the fraction of samples that have that value."""
        reference = self._reference_values
        values = self.values[row]
        observed_counts = np.maximum(self._reference_counts, 1)
        tie_fractions = np.maximum((reference == values).sum(axis=0), 1) / observed_counts
        tie_fractions[np.isnan(values)] = 1
        return (reference < values).sum(axis=0) / observed_counts, tie_fractions

    def _measure_shared_events(self, first: int, second: int) -> float:
        """Return the log likelihood ratio of `second` copying the events of `first` against drawing its own."""
        events = self._events[first]
        columns = np.flatnonzero((events != 0) & ~np.isnan(self.values[second]))
        is_shared = events[columns] == self._events[second, columns]
        if not is_shared.any():
            return 0.0
        weights = self._feature_weights[columns]
        frequencies = self._event_frequencies[(events[columns] > 0).astype(int), columns]
        # A sample with many events, such as a hypermutated tumour, shares more of them by chance.
        relative_burden = max(self._burdens[second] / self._burdens.mean(), 1.0)
        chance = np.clip(1 - (1 - frequencies) ** relative_burden, 1e-9, 1 - 1e-9)
        copy_rate = min(float(np.average(is_shared, weights=weights)), 1 - 1e-9)
        if copy_rate <= np.average(chance, weights=weights):
            return 0.0
        ratios = np.where(is_shared, copy_rate / chance, (1 - copy_rate) / (1 - chance))
        return max(float(weights @ np.log(ratios)), 0.0)

    @cached_property
    def _reference_values(self) -> Array:
        """Evenly spaced rows that ranks are computed against, which bounds the cost of a pair."""
        return self.values[:: math.ceil(len(self.values) / MAX_REFERENCE_ROWS)]

    @cached_property
    def _reference_counts(self) -> Array:
        return (~np.isnan(self._reference_values)).sum(axis=0)

    @cached_property
    def _deviations(self) -> Array:
        return np.nan_to_num(self.values - _compute_lower_medians(self.values))

    @cached_property
    def is_discrete(self) -> bool:
        if self.kind in DISCRETE_KINDS:
            return True
        reference = self._reference_values
        tie_counts = (reference == _compute_lower_medians(reference)).sum(axis=0) - 1
        return bool(np.median(tie_counts / np.maximum(self._reference_counts, 1)) >= MIN_MODAL_FRACTION)

    @cached_property
    def _events(self) -> Array:
        """1 above a feature's median, -1 below it, and 0 at it."""
        tolerance = NEUTRAL_COPY_NUMBER * self._deviations.std() if self.kind == "cnv" else 0.0
        return np.where(np.abs(self._deviations) > tolerance, np.sign(self._deviations), 0).astype(np.int8)

    @cached_property
    def _event_frequencies(self) -> Array:
        """Per feature, the frequencies of the events -1 and 1."""
        counts = np.stack([(self._events == event).sum(axis=0) for event in (-1, 1)])
        return counts / (~np.isnan(self.values)).sum(axis=0)

    @cached_property
    def _burdens(self) -> Array:
        return np.count_nonzero(self._events, axis=1)

    @cached_property
    def _feature_weights(self) -> Array:
        """Weights under which correlated features, such as the genes of a chromosome arm, count once."""
        if self.kind == "mutation":
            # The private mutations of a duplicated sample are perfectly correlated, yet independent events.
            return np.ones(self.values.shape[1])
        if self.is_discrete:
            values = self._deviations
        else:
            # In the raw values, one strong batch effect would make all features count as one.
            values = self.vectors[:: math.ceil(len(self.vectors) / MAX_CORRELATION_ROWS)]
            values = shrink_leading_components(values, min_variance=1e-4)
        columns = normalise_rows((values - values.mean(axis=0)).T)
        squared_correlations = np.square(columns @ columns.T)
        chance_level = min(MAX_CHANCE_CORRELATION**2 / len(values), 0.9)
        squared_correlations[squared_correlations < max(MIN_SQUARED_CORRELATION, chance_level)] = 0
        return 1 / np.maximum(squared_correlations.sum(axis=1), 1)


def _compute_lower_medians(values: Array) -> Array:
    """Return each column's lower median, which is one of its values, ignoring NaN."""
    observed_counts = (~np.isnan(values)).sum(axis=0)
    return np.sort(values, axis=0)[(observed_counts - 1) // 2, np.arange(values.shape[1])]
