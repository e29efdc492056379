"""Per-feature scaling."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.steps.base import Transformer

REACH = 2.5
"""In units of a typical sample's distance from the mean, which is the root of the number of features."""


@dataclass
class Scaler(Transformer):
    offsets_: dict[str, Array] = field(default_factory=dict)
    units_: dict[str, Array] = field(default_factory=dict)

    def transform(self, data: Data) -> Data:
        return data.with_values(
            {name: (layer.values - self.offsets_[name]) / self.units_[name] for name, layer in data.layers.items()}
        )


class Standardise(Scaler):
    """Mean 0 and variance 1, with two guards against samples such as a hypermutated tumour.

    Mutations share one unit, or a gene with one carrier would outweigh all common ones. And a sample that lies
    far beyond the others in a layer is drawn in along its own direction, so that no model extrapolates that far.
    """

    name = "standardise"

    def fit(self, data: Data, outcome: Outcome) -> Self:
        for name, layer in data.layers.items():
            self.offsets_[name] = layer.values.mean(axis=0, dtype=np.float64).astype(np.float32)
            variances = (layer.values[layer.present] if 0 < layer.present.mean() < 1 else layer.values).var(axis=0)
            if layer.kind == "mutation":
                variances[:] = variances.mean()
            self.units_[name] = _nonzero(np.sqrt(variances))
        return self

    def transform(self, data: Data) -> Data:
        data = super().transform(data)
        for layer in data.layers.values():
            longest = REACH * (np.sqrt(len(layer.features)) + REACH)
            lengths = np.sqrt(np.einsum("ij,ij->i", layer.values, layer.values))
            far = lengths > longest
            layer.values[far] *= (longest / lengths[far])[:, None]
        return data


class UnitRange(Scaler):
    """Training values span 0 to 1."""

    name = "unit_range"
    keeps = "each feature's minimum and maximum among the training samples"

    def fit(self, data: Data, outcome: Outcome) -> Self:
        for name, layer in data.layers.items():
            self.offsets_[name] = layer.values.min(axis=0)
            self.units_[name] = _nonzero(np.ptp(layer.values, axis=0))
        return self


def _nonzero(spread: Array) -> Array:
    return np.where(spread > 0, spread, 1).astype(np.float32)
