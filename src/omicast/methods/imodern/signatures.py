"""Step 4: the features that differ between the risk groups."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data, Layer
from omicast.cohort.outcome import Outcome
from omicast.methods.imodern.groups import MEMBERS
from omicast.methods.imodern.naming import one_per_donor
from omicast.stats.association import strongest
from omicast.stats.group_tests import independence_test, rank_sum_test
from omicast.steps.base import Transformer

LARGE_LAYER = 1000
FEWEST_OF_LARGE = 100


@dataclass
class Signatures(Transformer):
    """Keeps a layer's significant features; of a large layer, the best tenth of them. A layer with none is dropped."""

    name = "group_signatures"
    supervised = True
    alpha: float = 0.05
    fdr: bool = True
    """Whether `alpha` bounds a layer's false discovery rate, not each p-value."""
    columns_: dict[str, Array] = field(default_factory=dict)
    p_: dict[str, Array] = field(default_factory=dict)
    significant_: dict[str, int] = field(default_factory=dict)

    def fit(self, data: Data, outcome: Outcome) -> Self:
        for name, layer in data.layers.items():
            rows = one_per_donor(data.donors, layer.present)
            members = data.derived[MEMBERS][rows]
            members = members[:, members.any(axis=0)]
            if members.shape[1] > 1:
                self._choose(name, layer.take(rows), members)
        return self

    def _choose(self, name: str, layer: Layer, members: Array) -> None:
        from scipy.stats import false_discovery_control

        mutations = layer.kind == "mutation"
        if mutations:
            statistic, p = independence_test(layer.values > layer.values.min(axis=0) + 0.5, members)
        else:
            statistic, p = rank_sum_test(layer.values, members)
        columns = np.flatnonzero((false_discovery_control(p) if self.fdr else p) < self.alpha)
        self.significant_[name] = len(columns)
        if len(p) > LARGE_LAYER and not mutations:
            columns = columns[strongest(statistic[columns], max(math.ceil(len(columns) / 10), FEWEST_OF_LARGE))]
        if len(columns):
            self.columns_[name], self.p_[name] = columns, p[columns]

    def transform(self, data: Data) -> Data:
        return replace(data, layers={name: data.layers[name].keep(own) for name, own in self.columns_.items()})
