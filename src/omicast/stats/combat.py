"""ComBat (Johnson, Li and Rabinovic 2007): each batch's shift and spread per feature, by empirical Bayes."""

from dataclasses import dataclass

import numpy as np

from omicast.arrays import Array

TINY = 1e-10
MIN_FEATURES = 3
"""With fewer, there is no distribution over features to shrink towards."""
EFFECT_SCALES = 3.0 ** np.arange(8)
"""Variances of a feature's estimated effect, as multiples of what noise alone gives."""


@dataclass(frozen=True)
class Combat:
    mean: Array
    deviation: Array
    """Per feature, within batches and apart from the covariates."""
    effects: Array
    """Covariates by features."""
    compositions: Array
    """Batches by covariates: each batch's mean, about the mean of all."""
    shifts: Array
    spreads: Array
    """Batches by features: the paper's gamma and delta, in units of `deviation`."""


def combat(values: Array, batches: Array, covariates: Array, *, shrink_effects: bool = False) -> Combat:
    """`batches` numbers the samples' batches from 0, and differences that go with `covariates` are no batch effect.

    Values and covariates may be NaN. A covariate's effect is estimated within batches; where it never varies
    within one, it has none.
    """
    member = (batches == np.arange(batches.max() + 1)[:, None]).astype(values.dtype)
    compositions, design, _ = about_batch_means(covariates.astype(np.float64), member)
    compositions -= member.sum(axis=1) @ compositions / len(batches)
    means, residuals, counts = about_batch_means(values, member)
    effects = _effects(design, residuals, len(batches) - len(member), shrink_effects).astype(values.dtype)
    residuals -= design.astype(values.dtype) @ effects
    residuals[np.isnan(values)] = 0
    squares = member @ np.square(residuals, out=residuals)
    means = means - compositions @ effects
    total = counts.sum(axis=0).clip(1)
    mean = (counts * means).sum(axis=0) / total
    deviation = np.sqrt(squares.sum(axis=0, dtype=np.float64) / total)
    # Rounding leaves a trace of variance in a feature that is constant within every batch.
    deviation[deviation <= 1e-6 * np.abs(means).max(axis=0)] = 0
    unit = np.where(deviation > 0, deviation, np.inf)
    shifts, spreads = zip(*map(_posterior, (means - mean) / unit, squares / unit**2, counts, strict=True), strict=True)
    return Combat(mean, deviation, effects, compositions, np.array(shifts), np.array(spreads))


def about_batch_means(values: Array, member: Array) -> tuple[Array, Array, Array]:
    """Each batch's means, the values about them with zero for NaN, and each batch's counts.

    `member` is batches by samples. A batch that lacks a column altogether has that column's overall mean.
    """
    seen = ~np.isnan(values)
    # Sums are taken about one value of each column, as float32 would lose a small variance beside a large mean.
    origin = np.nan_to_num(np.fmax.reduce(values))
    centred = np.where(seen, values - origin, 0)
    counts, sums = member @ seen.astype(member.dtype), member @ centred
    means = np.where(counts > 0, sums / counts.clip(1), sums.sum(axis=0) / counts.sum(axis=0).clip(1))
    centred -= means[member.argmax(axis=0)]
    centred *= seen
    return means + origin, centred, counts


def _effects(design: Array, centred: Array, freedom: int, shrink: bool) -> Array:
    basis, sizes, axes = np.linalg.svd(design, full_matrices=False)
    varies = sizes > 1e-6
    coordinates = basis[:, varies].T.astype(centred.dtype) @ centred
    effects = axes[varies].T / sizes[varies] @ coordinates
    if shrink and (rank := int(varies.sum())):
        explained = np.square(coordinates, dtype=np.float64).sum(axis=0)
        unexplained = np.einsum("ij,ij->j", centred, centred) - explained
        effects *= _real_share(explained / np.maximum(unexplained, 1e-6 * explained + TINY), rank, freedom)
    return effects


def _real_share(ratios: Array, rank: int, freedom: int) -> Array:
    """The expected share of each estimated effect that is not noise, under a fitted mixture of scaled F laws.

    Noise in an estimated class effect would otherwise be written into every batch of uneven classes
    (Nygaard, Rodland and Hovig 2016), and a model would learn the batch from it.
    """
    if freedom <= rank:
        return np.zeros(len(ratios))
    scales = EFFECT_SCALES[:, None]
    logs = -0.5 * (rank * np.log(scales) + freedom * np.log1p(ratios / scales))
    likelihoods = np.exp(logs - logs.max(axis=0))
    weights = np.full(len(scales), 1 / len(scales))
    for _ in range(100):
        weights = weights * (likelihoods @ (1 / (weights @ likelihoods))) + TINY
        weights /= weights.sum()
    return (weights * (1 - 1 / EFFECT_SCALES)) @ likelihoods / (weights @ likelihoods)


def _posterior(shifts: Array, squares: Array, counts: Array) -> tuple[Array, Array]:
    """One batch's shifts and spreads, from its means and its sums of squares about them."""
    measured = (counts > 0) & ((squares > 0) | (shifts != 0))
    if measured.sum() < MIN_FEATURES:
        return shifts, np.ones(len(shifts))
    centre, doubt = shifts[measured].mean(), max(shifts[measured].var(ddof=1), TINY)
    shape, scale = spread_prior(squares, counts)
    variances = np.ones(len(shifts))
    for _ in range(100):
        shrunk = (doubt * counts * shifts + variances * centre) / (doubt * counts + variances)
        before = variances
        variances = (0.5 * (squares + counts * np.square(shifts - shrunk)) + scale) / (counts / 2 + shape - 1)
        if np.abs(variances / before - 1).max() < 1e-4:
            break
    return shrunk, np.sqrt(variances)


def spread_prior(squares: Array, counts: Array) -> tuple[float, float]:
    """The inverse gamma law, by moments, of a batch's variances. Without any it is fixed at one."""
    measured = (counts > 1) & (squares > TINY)
    if measured.sum() < MIN_FEATURES:
        return 1 / TINY, 1 / TINY
    variances = squares[measured] / (counts[measured] - 1)
    mean, doubt = float(variances.mean()), max(float(variances.var(ddof=1)), TINY)
    return 2 + mean**2 / doubt, mean + mean**3 / doubt
