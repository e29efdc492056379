"""A similarity-preserving hash of a sample: the signs of random projections of its weighted values.

The share of bits in which two sketches differ estimates the angle between the samples, divided by pi.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from omicast.arrays import Array
from omicast.bits import pack_bits
from omicast.stats.hamming import BIT_COUNT
from omicast.threads import blocks

MAX_FEATURES = 2048
SPARSE_MODAL_SHARE = 0.7
"""A feature is sparse if at least this share of the samples has one value, such as 0 for no mutation."""
CONTINUOUS_MODAL_SHARE = 0.1
MAX_DENSE_WEIGHT = 1.5
REDUNDANT_CORRELATION = 0.5
MIN_COOCCURRENCES = 3
MIN_INFORMATIVE_Z = 0.1
MAX_Z = 3.0
MIN_FEATURES_TO_DETREND = 20


@dataclass(frozen=True)
class Sketches:
    """Arrays with one row per sample."""

    bits: Array
    information: Array
    """The surprisal of the observed values in nats; 0 for a sample without mutations."""
    coverage: Array
    """The share of the expected squared norm that lies in the observed features."""

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate(arrays) for arrays in zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True)
class Sketcher:
    """Arrays with one value per sketched feature."""

    columns: Array
    centres: Array
    scales: Array
    information: Array
    """The surprisal of a value that differs from the centre, in nats."""
    weights: Array
    """The expected contribution of such a value to the squared norm."""
    off_centre_shares: Array
    """The share of samples that differ from the centre: 1 for a dense feature."""
    is_singleton: Array
    """Whether only one sample differs from the centre."""

    @classmethod
    def fit(cls, values: Array) -> Self | None:
        """`values` is samples by features, with NaN where missing. Returns None if no feature varies."""
        columns = np.flatnonzero(np.fmax.reduce(values) > np.fmin.reduce(values))
        if not len(columns):
            return None
        columns = np.sort(columns[np.argsort(-np.nanvar(values[:, columns], axis=0), kind="stable")[:MAX_FEATURES]])
        values = values[:, columns]
        is_observed = ~np.isnan(values)
        modes, modal_counts = np.array([_find_mode(column[~np.isnan(column)]) for column in values.T]).T
        modal_shares = modal_counts / (is_observed.sum(axis=0) + 1)
        is_sparse = modal_shares >= SPARSE_MODAL_SHARE
        centres = np.where(is_sparse, modes, np.nanmean(values, axis=0)).astype(np.float32)
        residuals = np.nan_to_num(values - centres)
        scales = np.sqrt(np.square(residuals).sum(axis=0) / np.count_nonzero(residuals, axis=0))
        # Rounding error would dominate a feature of low variance if it were scaled to unit variance.
        scales = np.maximum(scales, np.median(scales))
        information = -np.log(np.where(is_sparse, 1 - modal_shares, modal_shares))
        redundancy = _count_redundant_features(residuals)
        weights = np.where(is_sparse, information, np.minimum(information, MAX_DENSE_WEIGHT)) / redundancy
        # Correlated discrete features repeat a value exactly, while continuous ones each add their own noise.
        information = np.where(modal_shares > CONTINUOUS_MODAL_SHARE, information / redundancy, information)
        off_centre_shares = np.where(is_sparse, 1 - modal_shares, 1)
        is_singleton = np.count_nonzero(residuals, axis=0) == 1
        return cls(columns, centres, scales, information, weights, off_centre_shares, is_singleton)

    @cached_property
    def _projection(self) -> Array:
        """Approximately normal weights from SHAKE-256, whose output, unlike NumPy's, is fixed across versions."""
        stream = hashlib.shake_256(b"omicast sketch").digest(len(self.columns) * BIT_COUNT * 4)
        uniform = np.frombuffer(stream, np.uint8).reshape(len(self.columns), BIT_COUNT, 4)
        return uniform.sum(axis=2, dtype=np.float32) - np.float32(510.5)

    def sketch(self, values: Array, *, leave_one_out: bool = False) -> Sketches:
        """`values` has the columns that `fit` was given.

        `leave_one_out` sketches training samples as if they were new: their singleton features would not be sketched.
        """
        values = values[:, self.columns]
        if leave_one_out:
            values = np.where(self.is_singleton, self.centres, values)
        is_observed = np.isfinite(values)
        z = np.where(is_observed, (values - self.centres) / self.scales, 0)
        # A deviation far below the feature's scale is rounding error, and identifies no sample.
        is_informative = is_observed & ((self.off_centre_shares == 1) | (np.abs(z) > MIN_INFORMATIVE_Z))
        if len(self.columns) >= MIN_FEATURES_TO_DETREND and np.median(self.off_centre_shares) == 1:
            z = self._remove_level_and_gain(z, is_observed)
        weighted = (z.clip(-MAX_Z, MAX_Z) * np.sqrt(self.weights)).astype(np.float32)
        expected_squares = self.weights * self.off_centre_shares
        coverage = is_observed @ expected_squares / expected_squares.sum()
        return Sketches(pack_bits(weighted @ self._projection > 0), is_informative @ self.information, coverage)

    def _remove_level_and_gain(self, z: Array, is_observed: Array) -> Array:
        """Make the direction of `z` invariant to a per-sample normalisation `gain * values + level`."""
        level = _normalise_rows(is_observed / self.scales)
        gain = is_observed * (self.centres - self.centres.mean()) / self.scales
        gain = _normalise_rows(gain - level * np.vecdot(gain, level)[:, None])
        return z - level * np.vecdot(z, level)[:, None] - gain * np.vecdot(z, gain)[:, None]


def _find_mode(values: Array) -> tuple[float, int]:
    levels, counts = np.unique(values, return_counts=True)
    return float(levels[counts.argmax()]), int(counts.max())


def _normalise_rows(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)


def _count_redundant_features(residuals: Array) -> Array:
    """Per feature, the effective number of its copies, such as the genes of one copy-number segment."""
    unit_vectors = _normalise_rows((residuals - residuals.mean(axis=0)).T)
    is_nonzero = (residuals != 0).T.astype(np.float32)
    counts = np.ones(len(unit_vectors))
    for block in blocks(len(unit_vectors), 512):
        squares = np.square(unit_vectors[block] @ unit_vectors.T)
        # Two rare mutations of one sample are perfectly correlated by chance.
        is_redundant = (squares > REDUNDANT_CORRELATION**2) & (is_nonzero[block] @ is_nonzero.T >= MIN_COOCCURRENCES)
        counts[block] = np.maximum(np.sum(squares, axis=1, where=is_redundant), 1)
    return counts
