"""Aligns a study that ComBat was not fitted on, without its labels.

Centring the study would erase the class from one of cases only, and everything from a single array. So its mean
profile is taken apart by generalised least squares, and only the technical parts are removed.
"""

from dataclasses import dataclass

import numpy as np

from omicast.arrays import Array
from omicast.stats.combat import TINY, about_batch_means, spread_prior

MIN_STUDY = 3
"""Fewer samples have no spread to measure, and may well be more extreme than their class."""
PRIOR_BATCHES = 3
"""How many batches' worth of weight the typical feature has in each feature's variance between batches."""


@dataclass(frozen=True)
class Reference:
    """What the training batches say about a layer."""

    mean: Array
    deviation: Array
    effects: Array
    """Covariates by features: how the outcomes move a sample."""
    offsets: Array
    """Each training batch's technical distance from `mean`."""
    root: Array
    """A square root of the covariates' covariance among samples."""
    limits: Array
    """Each covariate's least and greatest value, about its mean."""

    @property
    def axes(self) -> Array:
        """Independent directions of the outcomes, each a deviation long."""
        return self.root @ self.effects

    def keep(self, columns: Array) -> Reference:
        per_feature = (self.mean, self.deviation, self.effects, self.offsets)
        mean, deviation, effects, offsets = (one[..., columns].astype(np.float64) for one in per_feature)
        return Reference(mean, deviation, effects, offsets, self.root, self.limits)


def align(values: Array, reference: Reference) -> tuple[Array, Array]:
    """The gain and the shift per feature that put these samples of one study on the reference's scale."""
    (means,), centred, (counts,) = about_batch_means(values.astype(np.float64), np.ones((1, len(values))))
    gain, shift = np.zeros(len(means)), reference.mean.astype(np.float64)
    usable = (counts > 0) & (reference.deviation > 0)
    if usable.any():
        own, counts = reference.keep(usable), counts[usable]
        target, slope = _biological_mean(means[usable], counts, own)
        gain[usable] = 1 / _spreads(centred[:, usable], counts, own, slope)
        shift[usable] = target - gain[usable] * means[usable]
    return gain, shift


def _biological_mean(means: Array, counts: Array, reference: Reference) -> tuple[Array, float]:
    """Where the study's mean belongs, and the slope of its profile on the reference's.

    The mean is the reference's plus: a level and a slope, which normalise the study as a whole; a blend of the
    known batches' offsets, as of a shared platform; an offset of each feature's own; the outcomes' effects;
    and the luck of which samples were drawn. The last two stay.
    """
    distance, profile = means - reference.mean, reference.mean - reference.mean.mean()
    luck = np.square(reference.deviation) / counts
    between = np.square(reference.offsets - reference.offsets.mean(axis=1, keepdims=True)).sum(axis=0)
    batches = len(reference.offsets) - 1
    pattern = (batches * between / max(between.mean(), TINY) + PRIOR_BATCHES) / (batches + PRIOR_BATCHES)
    level = np.full(len(means), np.sqrt(np.square(distance).mean()))
    sizes = np.sqrt(np.square(distance).sum() / max(np.square(profile).sum(), TINY)), 1 / np.sqrt(batches + 1)
    directions = np.vstack([reference.axes, profile * sizes[0], level, reference.offsets * sizes[1]])
    outcomes, unexplained = len(reference.root), distance
    for _ in range(3):
        own = pattern * max(np.mean((np.square(unexplained) - luck) / pattern), 0)
        weighted = directions / (own + luck)
        weights = np.linalg.solve(weighted @ directions.T + np.eye(len(directions)), weighted @ distance)
        unexplained = distance - weights @ directions
    slope = float(np.clip(1 + weights[outcomes] * sizes[0], 0.25, 4))
    composition = weights[:outcomes] @ reference.root / slope
    if counts.max() >= MIN_STUDY:
        # No study is more than all cases. Placed further out, it would lie where no model has seen a sample.
        composition = composition.clip(*reference.limits)
    return reference.mean + composition @ reference.effects + unexplained * luck / (own + luck) / slope, slope


def _spreads(centred: Array, counts: Array, reference: Reference, slope: float) -> Array:
    """ComBat's delta, from what varies apart from the outcomes: a study of one class lacks their variance."""
    if len(centred) < MIN_STUDY:
        return np.full(len(counts), slope)
    standard, axes = centred / reference.deviation, reference.axes / reference.deviation
    residuals = standard - standard @ axes.T @ np.linalg.solve(axes @ axes.T + np.eye(len(axes)), axes)
    squares = np.square(residuals * (centred != 0)).sum(axis=0)
    shape, scale = spread_prior(squares, counts)
    return np.sqrt((0.5 * squares + scale) / ((counts - 1) / 2 + shape - 1))
