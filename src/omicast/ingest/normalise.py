"""Puts each kind of measurement on the scale that models expect, one sample at a time."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from omicast.arrays import Array
from omicast.errors import InputError

LARGEST_LOG = 50
"""No instrument reaches 2**50, while a sample on a linear scale nearly always has a value above 50."""
WHOLE_ARRAY = 1000
LARGEST_M_VALUE = 20
BETA_MARGIN = 0.001


class Normalisation(NamedTuple):
    description: str
    log_scales: Array | None = None
    """Per sample, the `scale` of a transform `log2(1 + scale * x)`; NaN for a sample that was not logged."""


def normalise(values: Array, kind: str, ranges: tuple[Array, Array], path: Path) -> Normalisation:
    """Changes `values` (samples x features) in place, and says how.

    `ranges` holds the least and greatest value of every sample in the file. Their medians describe a typical
    sample, so a file of one sample is judged as a file of many is, and one stray value decides nothing.
    """
    low, high = (float(np.nanmedian(ends)) for ends in ranges)
    if kind == "counts":
        if values.shape[1] >= WHOLE_ARRAY and high < LARGEST_LOG / 2 and _is_mostly_fractions(values[:1]):
            raise InputError(
                f"{path}: the values are fractions that reach only {high:.3g}, so they are logarithms, not counts. "
                "Give raw counts, or use 'kind: expression'."
            )
        scales = np.array([1e6 / (np.nansum(row, dtype=np.float64) or 1) for row in values])
        for row, scale in zip(values, scales, strict=True):
            row[:] = np.log2(1 + row.astype(np.float64) * scale)
        return Normalisation("log2(1 + counts per million)", scales)
    if kind in {"expression", "mirna", "protein"}:
        if _is_on_both_scales(values, ranges):
            linear = np.fmax.reduce(values, axis=1) > LARGEST_LOG
            values[linear] = np.log2(1 + np.maximum(values[linear], 0))
            description = f"log2(1 + x) for the samples on a linear scale ({linear.sum():,}), and the others as given"
            return Normalisation(description, np.where(linear, 1.0, np.nan))
        # Intensities can dip below zero after background subtraction, but are never centred on it.
        if high <= LARGEST_LOG or -low > high / 2:
            return Normalisation("values as given, taken to be on a log or standardised scale")
        np.maximum(values, 0, out=values)
        values += 1
        np.log2(values, out=values)
        description = "log2(1 + x)" + (", with negative values set to zero" if np.nanmin(ranges[0]) < 0 else "")
        return Normalisation(description, np.ones(len(values)))
    if kind == "methylation":
        return Normalisation(_m_values(values, low, high, path))
    if kind == "mutation":
        np.sign(np.abs(values, out=values), out=values)
        return Normalisation("1 for any non-zero value, else 0")
    return Normalisation("values as given")


def _is_mostly_fractions(values: Array) -> bool:
    """Most estimated counts of a shallow library are whole, though not all."""
    return bool(2 * (values % 1 > 0).sum() > (values > 0).sum())


def _is_on_both_scales(values: Array, ranges: tuple[Array, Array]) -> bool:
    """Whether some whole arrays were logged before they were put together and others were not."""
    lows, highs = ranges
    logged, linear = (highs < LARGEST_LOG / 2) & (lows != 0), (highs > 20 * LARGEST_LOG) & (-lows < highs / 2)
    settled = logged | linear | np.isnan(highs)
    return bool(values.shape[1] >= WHOLE_ARRAY and logged.any() and linear.any() and settled.all())


def _m_values(values: Array, low: float, high: float, path: Path) -> str:
    if high > 110:
        raise InputError(
            f"{path}: values reach {high:g}, so they are not betas, percentages or M-values. "
            "Give one of those, or use 'kind: numeric'."
        )
    # Batch correction and imputation push a few betas just outside their range.
    is_beta, is_percent = low >= -0.1 and high <= 1.1, low >= -10 and high > LARGEST_M_VALUE
    if not (is_beta or is_percent):
        return "M-values as given"
    for row in values:
        beta = np.clip(row.astype(np.float64) / (100 if is_percent else 1), BETA_MARGIN, 1 - BETA_MARGIN)
        row[:] = np.log2(beta / (1 - beta))
    source = "percentages" if is_percent else "beta values"
    return f"M-values, log2(beta / (1 - beta)), from {source} limited to 0.1-99.9%"
