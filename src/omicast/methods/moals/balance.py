"""Puts the layers on one scale before they are joined."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data, Layer
from omicast.cohort.outcome import Outcome
from omicast.stats.variance_components import evidence
from omicast.steps.joint import JointTransformer
from omicast.steps.scaling import Standardise


@dataclass
class BalanceLayers(JointTransformer, Standardise):
    """Standardise the features, and share a total variance of 1 among the layers."""

    name = "balance_layers"
    supervised = True
    by_evidence: bool = True
    """Whether a layer's share follows the variance of the outcomes that it accounts for. If not, all are equal."""
    shares_: dict[str, float] = field(default_factory=dict)

    def fit_all(self, data: Data, outcomes: Sequence[Outcome]) -> Self:
        # A table of variant scores is of no particular kind, yet its rare genes need the same care as mutations.
        sparse = {name: replace(layer, kind="mutation") for name, layer in data.layers.items() if is_sparse(layer)}
        Standardise.fit(self, replace(data, layers=data.layers | sparse), outcomes[0])
        self.shares_, shares = dict.fromkeys(data.layers, 1.0), np.ones(len(data.layers))
        if self.by_evidence and len(shares) > 1:
            shares = sum((self._evidence(data, one) for one in outcomes), 1e-6 * shares)
        self.shares_ = dict(zip(data.layers, (shares / shares.sum()).tolist(), strict=True))
        return self

    def transform(self, data: Data) -> Data:
        data = super().transform(data)
        for name, layer in data.layers.items():
            layer.values[:] *= (self.shares_[name] / len(layer.features)) ** 0.5
        return data

    def _evidence(self, data: Data, outcome: Outcome) -> Array:
        def scaled(rows: Array) -> list[Array]:
            return [layer.values for layer in self.transform(data.take(rows)).layers.values()]

        return evidence(scaled, outcome, data.donors)


def is_sparse(layer: Layer) -> bool:
    """Whether most values are zero, as in variant scores and mutations."""
    return bool(2 * (layer.values == 0).sum() > layer.present.sum() * len(layer.features))
