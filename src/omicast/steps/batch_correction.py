"""ComBat as a step: fitted on training samples, and applied to any sample without its labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data, Layer
from omicast.cohort.outcome import Outcome
from omicast.stats.alignment import Reference, align
from omicast.stats.combat import combat
from omicast.stats.losses import regression_targets
from omicast.steps.joint import JointTransformer
from omicast.steps.prepare import copy_measured_values

CALLED_KINDS = ("mutation", "cnv")
"""Their zero means that nothing was found, in any batch, and must stay zero."""


@dataclass
class BatchCorrection(JointTransformer):
    """Follows `Prepare`, and does nothing to a cohort without `batch`.

    The training outcomes are ComBat's covariates, so that a batch of cases is not taken for a shifted one.
    """

    name = "batch_correction"
    supervised = True
    batches_: dict[str, Array] = field(default_factory=dict)
    gains_: dict[str, Array] = field(default_factory=dict)
    shifts_: dict[str, Array] = field(default_factory=dict)
    """Per layer, batches by features: a value becomes `gain * value + shift`."""
    references_: dict[str, dict[str, Array]] = field(default_factory=dict)

    def fit_all(self, data: Data, outcomes: Sequence[Outcome]) -> Self:
        if not len(data.batches):
            return self
        covariates = np.hstack([_covariates(outcome, data.donors) for outcome in outcomes])
        for name, layer in data.layers.items():
            names, sizes = np.unique(data.batches[layer.present & (data.batches != "")], return_counts=True)
            if layer.kind in CALLED_KINDS or not (sizes > 1).any():
                continue
            values = copy_measured_values(layer)
            rows = layer.present & np.isin(data.batches, names[sizes > 1])
            maps, reference = _fitted(values[rows], data.batches[rows], covariates[rows])
            # One sample cannot tell a batch's shift from its own biology, so it is aligned as a stranger is.
            maps |= {one: align(values[layer.present & (data.batches == one)], reference) for one in names[sizes == 1]}
            gains, shifts = np.array(list(maps.values()), np.float32).transpose(1, 0, 2)
            self.batches_[name], self.gains_[name], self.shifts_[name] = np.array(list(maps)), gains, shifts
            self.references_[name] = {key: one.astype(np.float32) for key, one in vars(reference).items()}
        return self

    def list_retained_values(self) -> list[str]:
        descriptions = super().list_retained_values()
        if self.batches_:
            descriptions += [
                "batch names, and each batch's shift per feature, which for a batch of one sample reflects its values",
                "the minimum and maximum of the standardised training outcome, as limits for aligning new batches",
            ]
        return descriptions

    def transform(self, data: Data) -> Data:
        batches = data.batches if len(data.batches) else np.full(len(data), "")
        corrected = {name: self._corrected(name, data.layers[name], batches) for name in self.batches_}
        return replace(data, layers=data.layers | corrected)

    def _corrected(self, name: str, layer: Layer, batches: Array) -> Layer:
        values = copy_measured_values(layer)
        reference = Reference(**self.references_[name])
        known = {batch: index for index, batch in enumerate(self.batches_[name].tolist())}
        for batch, rows in _groups(batches, layer.present):
            if batch in known:
                gain, shift = self.gains_[name][known[batch]], self.shifts_[name][known[batch]]
            else:
                gain, shift = align(values[rows], reference)
            values[rows] = values[rows] * gain + shift
        np.copyto(values, reference.mean, where=np.isnan(values))
        return replace(layer, values=values)


def _groups(batches: Array, present: Array) -> Iterator[tuple[str, Array]]:
    """The rows of each batch. A sample whose batch is unknown is a study of its own."""
    for batch in np.unique(batches[present]).tolist():
        rows = np.flatnonzero(present & (batches == batch))
        yield from ((batch, own) for own in ([rows] if batch else rows[:, None]))


def _covariates(outcome: Outcome, donors: Array) -> Array:
    """Columns that describe the outcome, NaN where it is unknown."""
    columns = np.full((len(donors), max(len(outcome.classes), 1)), np.nan)
    if (known := outcome.known).any():
        targets = regression_targets(outcome.take(known), donors[known])
        columns[known] = targets / (targets.std() or 1)
    return columns


def _fitted(values: Array, batches: Array, covariates: Array) -> tuple[dict[str, tuple[Array, Array]], Reference]:
    """A batch's mean covariates stand in for each sample's own, so that one map serves labelled and unlabelled."""
    names, codes = np.unique(batches, return_inverse=True)
    fit = combat(values, codes, covariates, shrink_effects=True)
    targets, offsets = fit.mean + fit.compositions @ fit.effects, fit.shifts * fit.deviation
    gains = (fit.deviation > 0) / fit.spreads
    shifts = targets - gains * (targets + offsets)
    known = ~np.isnan(covariates)
    centred = np.nan_to_num(covariates - np.nansum(covariates, axis=0) / known.sum(axis=0).clip(1))
    root = np.linalg.qr(centred / np.sqrt(known.sum(axis=0).clip(1)), mode="r")
    limits = np.array([centred.min(axis=0), centred.max(axis=0)])
    maps = dict(zip(names.tolist(), zip(gains, shifts, strict=True), strict=True))
    return maps, Reference(fit.mean, fit.deviation, fit.effects, offsets, root, limits)
