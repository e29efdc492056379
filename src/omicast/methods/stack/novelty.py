"""Flags samples that are unlike those of training, for which no score can vouch."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from omicast.arrays import Array, at_random
from omicast.cohort.data import Data
from omicast.stats.components import principal_axes
from omicast.stats.folds import renumber
from omicast.steps.base import Step

MIN_SAMPLES, MIN_FEATURES, MAX_SAMPLES, AXES = 20, 20, 1000, 20
DEVIATIONS = 4.0


@dataclass
class Novelty(Step):
    """Per layer, a sample's distance along the leading principal axes and its distance from them.

    The usual distances are those of a third of the donors, whom the axes did not see.
    """

    name = "novelty"
    axes_: dict[str, Array] = field(default_factory=dict)
    limits_: dict[str, Array] = field(default_factory=dict)

    def fit(self, data: Data) -> Self:
        for name, layer in data.layers.items():
            rows = at_random(np.flatnonzero(layer.present), MAX_SAMPLES)
            aside = renumber(data.donors[rows]) % 3 == 2
            if len(rows) >= MIN_SAMPLES and len(layer.features) >= MIN_FEATURES and aside.any():
                self.axes_[name] = principal_axes(layer.values[rows[~aside]], min(AXES, len(layer.features) // 2), 1)
                distances = self._distances(name, layer.values[rows[aside]])
                middle, high = np.quantile(distances, [0.5, 0.9], axis=0)
                # Distances are skewed, so their spread is taken from the upper side alone.
                self.limits_[name] = middle + DEVIATIONS * (high - middle) / 1.28
        return self

    def _distances(self, name: str, values: Array) -> Array:
        along = np.square(values @ self.axes_[name]).sum(axis=1)
        return np.sqrt(np.column_stack([along, (np.square(values).sum(axis=1) - along).clip(0)]))

    def unlike(self, data: Data) -> Array:
        """Per sample, the layers in which it is."""
        far = {
            name: (self._distances(name, data.layers[name].values) > top).any(axis=1)
            for name, top in self.limits_.items()
        }
        return np.array([", ".join(name for name in far if far[name][row]) for row in range(len(data))], np.str_)
