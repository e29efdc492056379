"""Step 1: i-Modern's filters, its scaling per kind, and imputation from the nearest training samples."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data, Layer
from omicast.cohort.outcome import Outcome
from omicast.steps.base import Transformer
from omicast.steps.landmarks import landmarks
from omicast.steps.prepare import Prepare
from omicast.steps.scaling import Scaler

ZERO_IS_UNDETECTED = ("counts", "expression", "mirna", "protein")
"""In other kinds zero is a finding: two copies, no mutation, half methylated."""
MAX_MISSING_IN_NEW = 0.5
GAPS = "gaps:"


class Filter(Prepare):
    """Also drops training samples with many gaps and features that are often undetected, and makes mutations 0 or 1.

    A new sample is not held to the training samples' limit, since it has no other way to a group.
    """

    name = "imodern_filter"
    filler = "nearest training neighbours"

    def fit(self, data: Data, outcome: Outcome) -> Self:
        self.fit_transform(data, outcome)
        return self

    def fit_transform(self, data: Data, outcome: Outcome) -> Data:
        data = replace(data, layers={name: self._filtered(layer) for name, layer in data.layers.items()})
        return super().fit(data, outcome).transform(data)

    def _filtered(self, layer: Layer) -> Layer:
        if not layer.present.any():
            return layer
        gaps = np.isnan(layer.values)
        shares = gaps.mean(axis=1)
        # Failed samples must not cost the others their features, nor failed features cost everyone the layer.
        ordinary = layer.present & (shares <= np.median(shares[layer.present]) + self.max_missing)
        unmeasured = gaps | (layer.values == 0) if layer.kind in ZERO_IS_UNDETECTED else gaps
        columns = np.flatnonzero(unmeasured[ordinary].mean(axis=0) <= self.max_missing)
        layer = layer.keep(columns)
        present = layer.present & (np.isnan(layer.values).sum(axis=1) <= self.max_missing * len(columns))
        layer.values[~present] = np.nan
        return replace(layer, values=_as_read(layer.values, layer.kind), present=present & bool(len(columns)))

    def aligned(self, data: Data, name: str) -> Array:
        return _as_read(super().aligned(data, name), self.kinds_[name])

    def transform(self, data: Data) -> Data:
        gaps = {name: np.isnan(self.aligned(data, name)) for name in self.features_}
        data = super().transform(data)
        layers = {
            name: replace(layer, present=gaps[name].mean(axis=1) <= MAX_MISSING_IN_NEW)
            for name, layer in data.layers.items()
        }
        return replace(data, layers=layers, derived=data.derived | {GAPS + name: own for name, own in gaps.items()})


def _as_read(values: Array, kind: str) -> Array:
    return np.sign(np.abs(values)) if kind == "mutation" else values


class ScalePerKind(Scaler):
    """Mean 0 and variance 1, except that a rare mutation or copy-number change is not blown up.

    Mutations keep their unit, and copy numbers share one.
    """

    name = "scale_per_kind"

    def fit(self, data: Data, outcome: Outcome) -> Self:
        for name, layer in data.layers.items():
            values = layer.values if layer.present.all() else layer.values[layer.present]
            self.offsets_[name] = values.mean(axis=0, dtype=np.float64).astype(np.float32)
            variances = values.var(axis=0)
            if layer.kind in ("cnv", "mutation"):
                variances[:] = variances.mean() if layer.kind == "cnv" else 1
            self.units_[name] = np.sqrt(np.where(variances > 0, variances, 1))
        return self


@dataclass
class NeighbourImputation(Transformer):
    """Fills each gap, and each absent layer, from the nearest training samples that have the layer.

    Left at the mean, the samples that lack a layer would form a cluster of their own.
    """

    name = "neighbour_imputation"
    keeps = "the training samples' scaled features, from which gaps are filled"
    neighbours: int = 10
    values_: dict[str, Array] = field(default_factory=dict)
    present_: dict[str, Array] = field(default_factory=dict)

    def fit(self, data: Data, outcome: Outcome) -> Self:
        rows = landmarks(data)
        for name, layer in data.layers.items():
            self.values_[name], self.present_[name] = layer.values[rows], layer.present[rows]
        return self

    def transform(self, data: Data) -> Data:
        derived = dict(data.derived)
        gaps = {name: derived.pop(GAPS + name) for name in data.layers if GAPS + name in derived}
        rows = np.flatnonzero(np.any([np.zeros(len(data), bool), *(own.any(axis=1) for own in gaps.values())], axis=0))
        distances, values = self._distances(data, rows), {name: layer.values for name, layer in data.layers.items()}
        for name in (name for name, own in gaps.items() if own.any()):
            candidates, values[name] = np.flatnonzero(self.present_[name]), values[name].copy()
            for row, away in zip(rows, distances[:, candidates], strict=True):
                nearest = candidates[np.argsort(away, kind="stable")[: self.neighbours]]
                nearest, columns = nearest if np.isfinite(away).any() else candidates, gaps[name][row]
                values[name][row, columns] = self.values_[name][np.ix_(nearest, columns)].mean(axis=0)
        return replace(data.with_values(values), derived=derived)

    def _distances(self, data: Data, rows: Array) -> Array:
        """To each training sample: the squared distance over the layers that both have, as a share of the usual one."""
        squares, usual = np.zeros((2, len(rows), len(next(iter(self.present_.values()), ()))))
        for name, layer in data.layers.items() if len(rows) else ():
            # In float32, a sample's neighbours could change with its company.
            own, known = layer.values[rows].astype(np.float64), self.values_[name].astype(np.float64)
            norms, shared = np.einsum("ij,ij->i", known, known), np.outer(layer.present[rows], self.present_[name])
            squares += shared * (np.einsum("ij,ij->i", own, own)[:, None] + norms - 2 * own @ known.T)
            usual += shared * norms[self.present_[name]].mean()
        return np.divide(squares, usual, out=np.full_like(usual, np.inf), where=usual > 0).round(9)
