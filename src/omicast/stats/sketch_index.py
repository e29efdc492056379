"""Decides whether a sketch is that of an indexed sample, with thresholds calibrated on the indexed samples.

The statistic is the ratio of the distances to the nearest and the `NEIGHBOUR_COUNT`-th nearest indexed sketch. For
a new sample from a population of intrinsic dimension d, P(ratio < r) is about (NEIGHBOUR_COUNT - 1) * r**d.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from omicast.arrays import Array
from omicast.stats.hamming import BIT_COUNT, find_nearest
from omicast.stats.sketch import Sketches

NEIGHBOUR_COUNT = 4
FALSE_MATCH_RATE = 1e-4
MAX_ANGLE = np.radians(30)
"""Limits matches with an outlier among the indexed samples, whose neighbours are all distant."""
MIN_COVERAGE = 0.25
MIN_CONFIRMED = 3
MAX_FALSE_DISCOVERY_RATE = 0.2
MIN_ENRICHMENT = 3
MIN_PSEUDOCOUNT = 0.1
MIN_DIMENSION = 0.5
MAX_DIMENSION = 100

RATIO_LIMITS = (0.88, 0.75, 0.5, 0.25)
"""A query's stratum is the number of these that its ratio is below, or one of the strata of exact matches."""
DISTANT_STRATUM = 0
CLOSE_STRATUM = 2
EXACT_SHARED_STRATUM = len(RATIO_LIMITS) + 1
"""Equal to several indexed samples, as a sample without mutations can be."""
EXACT_UNIQUE_STRATUM = len(RATIO_LIMITS) + 2
EXACT_RARE_STRATUM = len(RATIO_LIMITS) + 3
"""Equal in a profile whose surprisal makes a repetition by chance improbable."""
STRATUM_COUNT = len(RATIO_LIMITS) + 4


@dataclass(frozen=True)
class SearchResult:
    """Arrays with one value per query."""

    nearest: Array
    strata: Array
    is_confirmed: Array
    """Whether the match is significant for this query alone."""
    is_comparable: Array
    is_conclusive: Array
    """Whether enough features are observed that an indexed sample could be confirmed."""


@dataclass(frozen=True)
class SketchIndex:
    bits: Array
    max_ratio: float
    chance_rates: Array
    """By stratum, its share of the indexed samples when their own donor is left out."""

    @classmethod
    def build(cls, bits: Array, donors: Array, calibration: Sketches, calibration_donors: Array) -> Self:
        """`calibration` has leave-one-out sketches of a random subset of the indexed samples."""
        distances = find_nearest(calibration.bits, bits, NEIGHBOUR_COUNT, (calibration_donors, donors))[1]
        counts = np.bincount(_assign_strata(distances, calibration.information, len(bits)), minlength=STRATUM_COUNT)
        dimension = _estimate_dimension(distances)
        max_ratio = float((FALSE_MATCH_RATE / (NEIGHBOUR_COUNT - 1)) ** (1 / dimension))
        # The strata of the lowest ratios are usually empty, so their pseudocounts come from the dimension.
        pseudocounts = np.ones(STRATUM_COUNT)
        predicted_counts = len(distances) * (NEIGHBOUR_COUNT - 1) * np.power(RATIO_LIMITS, dimension)
        pseudocounts[1:EXACT_SHARED_STRATUM] = predicted_counts.clip(MIN_PSEUDOCOUNT, 1)
        smoothed_counts = counts + pseudocounts
        return cls(bits, max_ratio, smoothed_counts / smoothed_counts.sum())

    def search(self, queries: Sketches) -> SearchResult:
        nearest, distances = find_nearest(queries.bits, self.bits, NEIGHBOUR_COUNT)
        is_comparable = queries.coverage >= MIN_COVERAGE
        strata = _assign_strata(distances, queries.information, len(self.bits))
        strata[~is_comparable] = DISTANT_STRATUM
        # Missing features reduce the cosine with every indexed sample by the root of the coverage.
        attenuation = np.sqrt(queries.coverage.clip(MIN_COVERAGE, 1))
        cosines = (np.cos(np.pi * (distances + 0.5) / BIT_COUNT) / attenuation[:, None]).clip(0, 1)
        angles = np.arccos(cosines)
        # That correction has an error of its own, so a corrected angle of 0 is not evidence of equality.
        angle_error = np.arccos(attenuation) / 2
        max_angle = np.minimum(self.max_ratio * angles[:, -1], MAX_ANGLE)
        is_near = np.hypot(angles[:, 0], angle_error) < max_angle
        shared_information = queries.information * np.square(cosines[:, 0])
        is_identifying = shared_information > np.log(len(self.bits) / FALSE_MATCH_RATE)
        is_confirmed = (strata >= CLOSE_STRATUM) & is_near & is_identifying
        is_conclusive = is_comparable & ((angle_error < max_angle) | np.isclose(queries.coverage, 1))
        return SearchResult(nearest, strata, is_confirmed, is_comparable, is_conclusive)

    def infer_probable_matches(self, result: SearchResult, is_confirmed: Array) -> Array:
        """Return the unconfirmed matches of a cohort that contains indexed samples, if chance explains few of them.

        `is_confirmed` marks the queries that any layer has confirmed. The queries in the distant strata bound the
        number of new samples, and `chance_rates` gives the matches that these would produce in each other stratum.
        """
        if is_confirmed.sum() < MIN_CONFIRMED and not self._is_mostly_matched(result):
            return np.zeros(len(is_confirmed), bool)
        is_undecided = result.is_comparable & ~is_confirmed
        counts = np.bincount(result.strata[is_undecided], minlength=STRATUM_COUNT)
        new_sample_bounds = (np.cumsum(counts) + 1) / np.cumsum(self.chance_rates)
        expected_counts = new_sample_bounds.min() * self.chance_rates
        is_accepted = expected_counts <= MAX_FALSE_DISCOVERY_RATE * counts
        # An indexed sample that has a confirmed match does not explain a second, inexact one.
        is_redundant = np.isin(result.nearest, result.nearest[result.is_confirmed])
        is_redundant &= result.strata < EXACT_SHARED_STRATUM
        return is_undecided & is_accepted[result.strata] & ~is_redundant

    def _is_mostly_matched(self, result: SearchResult) -> bool:
        """Whether most distinct indexed sketches have a close query, and far more queries are close than by chance."""
        distinct_count = len(np.unique(self.bits, axis=0))
        for stratum in range(CLOSE_STRATUM, STRATUM_COUNT):
            is_close = result.strata >= stratum
            matched_count = len(np.unique(result.nearest[is_close]))
            # Odds keep the comparison possible where chance alone makes most queries close.
            odds = is_close.sum() / ((~is_close).sum() + 1)
            chance_odds = self.chance_rates[stratum:].sum() / self.chance_rates[:stratum].sum()
            if matched_count >= max(MIN_CONFIRMED, distinct_count / 2) and odds > MIN_ENRICHMENT * chance_odds:
                return True
        return False


def _compute_ratios(distances: Array) -> Array:
    return (distances[:, 0] + 0.5) / (distances[:, -1] + 0.5)


def _estimate_dimension(distances: Array) -> float:
    """ratio**d follows Beta(1, NEIGHBOUR_COUNT - 1). The lower quartile is robust to ties and to duplicates."""
    ratios = _compute_ratios(distances)[distances[:, -1] > 0]
    if not len(ratios):
        return MIN_DIMENSION
    beta_quartile = 1 - 0.75 ** (1 / (NEIGHBOUR_COUNT - 1))
    inverse_dimension = np.log(np.quantile(ratios, 0.25)) / np.log(beta_quartile)
    return float(1 / np.clip(inverse_dimension, 1 / MAX_DIMENSION, 1 / MIN_DIMENSION))


def _assign_strata(distances: Array, information: Array, index_size: int) -> Array:
    is_rare = (distances[:, -1] > 0) & (information > np.log(index_size / MAX_FALSE_DISCOVERY_RATE))
    is_unique = distances[:, 1] > 0
    exact_strata = np.select([is_rare, is_unique], [EXACT_RARE_STRATUM, EXACT_UNIQUE_STRATUM], EXACT_SHARED_STRATUM)
    return np.where(distances[:, 0] == 0, exact_strata, np.digitize(_compute_ratios(distances), RATIO_LIMITS))
