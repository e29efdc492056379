"""The first step of every method that reads layers: filter, align by name and impute."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data, Layer
from omicast.cohort.outcome import Outcome
from omicast.errors import InputError
from omicast.stats.target_leakage import find_outcome_copies
from omicast.steps.base import Transformer


class NoFeatures(InputError):
    """A comparison on some of the layers passes over a split whose training samples lack them."""


@dataclass
class Prepare(Transformer):
    """Keep the features that vary, are mostly measured and are no copy of the outcome; fill gaps with means.

    Features come out sorted by name, so that nothing later depends on a file's order.
    """

    name = "prepare"
    filler: ClassVar[str] = "training means"
    """What the gaps end up filled with."""
    only: tuple[str, ...] = ()
    """The layers to use; all of them if empty."""
    max_missing: float = 0.5
    features_: dict[str, Array] = field(default_factory=dict)
    kinds_: dict[str, str] = field(default_factory=dict)
    means_: dict[str, Array] = field(default_factory=dict)
    deviations_: dict[str, Array] = field(default_factory=dict)
    depths_: dict[str, Array] = field(default_factory=dict)
    """For layers of counts, each feature's mean counts per million."""

    def fit(self, data: Data, outcome: Outcome) -> Self:
        for name, layer in sorted(data.layers.items()):
            if layer.present.sum() < 2 or not self._uses(name):
                continue
            values = layer.values if layer.present.all() else layer.values[layer.present]
            usable = np.isnan(values).mean(axis=0) <= self.max_missing
            usable &= np.fmax.reduce(values) > np.fmin.reduce(values)
            usable &= ~find_outcome_copies(layer, outcome)
            if not usable.any():
                continue
            columns = np.flatnonzero(usable)
            columns = columns[np.argsort(layer.features[columns])]
            values = values.take(columns, axis=1)
            self.features_[name], self.kinds_[name] = layer.features[columns], layer.kind
            if layer.kind == "counts":
                self.depths_[name] = np.nanmean(np.exp2(values) - 1, axis=0)
                values = _to_depth(values, self.depths_[name])
            self.means_[name] = np.nanmean(values, axis=0, dtype=np.float64).astype(np.float32)
            self.deviations_[name] = np.sqrt(np.nanmean(np.square(values - self.means_[name]), axis=0))
        if not self.features_ and not any(map(self._uses, data.genotypes)):
            raise NoFeatures(
                f"No feature of {', '.join(self.only or data.layers)} can predict '{outcome.name}': among the "
                "training samples, each is constant, mostly missing or a copy of the outcome. Check the layers."
            )
        return self

    def _uses(self, layer: str) -> bool:
        return not self.only or layer in self.only

    def aligned(self, data: Data, name: str) -> Array:
        """A layer's values in the training features' order; NaN where one is not there."""
        wanted = self.features_[name]
        if name not in data.layers:
            return np.full((len(data), len(wanted)), np.nan, np.float32)
        layer = data.layers[name]
        order = np.argsort(layer.features)
        columns = order[np.searchsorted(layer.features, wanted, sorter=order).clip(max=len(order) - 1)]
        values = layer.values.take(columns, axis=1)
        values[:, layer.features[columns] != wanted] = np.nan
        return _to_depth(values, self.depths_[name]) if name in self.depths_ else values

    def transform(self, data: Data) -> Data:
        layers = {}
        for name, features in self.features_.items():
            values = self.aligned(data, name)
            missing = np.isnan(values)
            np.copyto(values, self.means_[name], where=missing)
            present = ~missing.all(axis=1)
            layers[name] = Layer(
                values, features, self.kinds_[name], present, missing=missing if missing.any() else None
            )
        return replace(data, layers=layers, genotypes={n: one for n, one in data.genotypes.items() if self._uses(n)})


def copy_measured_values(layer: Layer) -> Array:
    """Return a copy of a prepared layer's values, with NaN where they were imputed."""
    return layer.values.copy() if layer.missing is None else np.where(layer.missing, np.float32(np.nan), layer.values)


def _to_depth(log_counts: Array, usual: Array) -> Array:
    """Rescale each sample to the usual depth of its features here, so that a file's other features do not count."""
    counts = np.exp2(log_counts, dtype=np.float64) - 1
    factor = (~np.isnan(counts) @ usual.astype(np.float64)) / np.maximum(np.nansum(counts, axis=1), 1e-12)
    return np.log2(1 + counts * factor[:, None]).astype(np.float32)
