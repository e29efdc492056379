"""Feature selection."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data, Layer
from omicast.cohort.outcome import Outcome
from omicast.stats.association import anova, chi_square, luck, strongest
from omicast.steps.base import LUCK, Transformer


@dataclass
class Selection(Transformer):
    """Keeps the columns that `fit` chose, of the layers in which it chose any."""

    supervised = True
    columns_: dict[str, Array] = field(default_factory=dict, kw_only=True)

    def transform(self, data: Data) -> Data:
        return replace(data, layers={name: data.layers[name].keep(own) for name, own in self.columns_.items()})


@dataclass
class ChiSquareSelection(Selection):
    """The `per_layer` features of each layer that go most with the class. Needs non-negative values."""

    name = "chi_square"
    per_layer: int

    def fit(self, data: Data, outcome: Outcome) -> Self:
        for name, layer in data.layers.items():
            rows = _measured_and_known(layer, outcome)
            self.columns_[name] = strongest(chi_square(layer.values[rows], outcome.one_hot[rows]), self.per_layer)
        return self

    def fit_transform(self, data: Data, outcome: Outcome) -> Data:
        """Marks the features' luck only if none is convincing. Beside real ones, they hardly mislead a learner."""
        kept, lucky = super().fit_transform(data, outcome), {}
        for name, layer in kept.layers.items():
            rows, tested = _measured_and_known(layer, outcome), len(data.layers[name].features)
            own = luck(anova(layer.values[rows], outcome.one_hot[rows])[1], tested, rows.sum())
            if not own.all():
                return kept
            lucky[name] = replace(layer, about=layer.about | {LUCK: own}) if len(own) < tested else layer
        return replace(kept, layers=lucky)


@dataclass
class AnovaSelection(Selection):
    """The `count` features of all layers with the least p by one-way ANOVA. Each keeps its rank in `Layer.about`."""

    name = "anova"
    count: int
    tests_: dict[str, dict[str, Array]] = field(default_factory=dict)
    """Per layer, the `rank` (from 1), `f`, `p` and Benjamini-Hochberg `fdr` of the features that are kept."""

    def fit(self, data: Data, outcome: Outcome) -> Self:
        from scipy.stats import false_discovery_control

        rows = [(layer, _measured_and_known(layer, outcome)) for layer in data.layers.values()]
        f, p = np.hstack([anova(layer.values[own], outcome.one_hot[own]) for layer, own in rows])
        tests = {"rank": 1 + np.argsort(np.lexsort((-f, p))), "f": f, "p": p, "fdr": false_discovery_control(p)}
        start = 0
        for name, layer in data.layers.items():
            if len(kept := np.flatnonzero(tests["rank"][start : start + len(layer.features)] <= self.count)):
                self.columns_[name], self.tests_[name] = kept, {key: one[start + kept] for key, one in tests.items()}
            start += len(layer.features)
        return self

    def transform(self, data: Data) -> Data:
        kept = super().transform(data).layers
        return replace(data, layers={name: replace(layer, about=self.tests_[name]) for name, layer in kept.items()})


def by_rank(data: Data) -> Array:
    """The columns of `data.matrix()` after an `AnovaSelection`, the best first."""
    return np.argsort(np.concatenate([layer.about["rank"] for layer in data.layers.values()]))


def _measured_and_known(layer: Layer, outcome: Outcome) -> Array:
    rows = layer.present & outcome.known
    return rows if rows.any() else outcome.known
