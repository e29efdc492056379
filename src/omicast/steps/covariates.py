"""Clinical covariates as a layer."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data, Layer
from omicast.cohort.outcome import Outcome
from omicast.errors import InputError
from omicast.stats.target_leakage import covariate_is_outcome
from omicast.steps.base import Transformer

LAYER = "covariates"
BESIDE = "(covariates)"
"""Their name beside the layers, which no layer can have."""


@dataclass
class CovariateLayer(Transformer):
    """Replace the layers by the covariates: numbers as they are, text as indicators, gaps as training means.

    A covariate that is the outcome, by its column or by its values, is left out.
    """

    name = "covariates"
    beside_layers: bool = False
    """Keep the layers. A cohort may then lack a covariate, as it may lack a layer."""
    levels_: dict[str, Array] = field(default_factory=dict)
    """Per covariate, the levels of a text column; none for numbers."""
    means_: dict[str, Array] = field(default_factory=dict)

    def fit(self, data: Data, outcome: Outcome) -> Self:
        for name, values in sorted(data.covariates.items()):
            levels = np.empty(0, np.str_)
            if values.dtype.kind == "U":
                levels, counts = np.unique(np.strings.lower(values), return_counts=True)
                # A level of one sample teaches nothing, and might be that sample's id.
                levels = levels[(levels != "") & (counts > 1)]
            empty = not len(levels) if values.dtype.kind == "U" else np.isnan(values).all()
            if empty or covariate_is_outcome(name, values, outcome):
                continue
            self.levels_[name] = levels
            self.means_[name] = np.nanmean(self._columns(data, name), axis=0)
        return self

    def list_retained_values(self) -> list[str]:
        descriptions = super().list_retained_values()
        for name, levels in self.levels_.items():
            if len(levels):
                descriptions.append(f"the levels of the covariate '{name}', and their frequencies")
        return descriptions

    def _columns(self, data: Data, name: str) -> Array:
        if name not in data.covariates and self.beside_layers:
            return np.full((len(data), len(self.means_[name])), np.nan)
        if name not in data.covariates:
            raise InputError(f"The model needs the covariate '{name}'. Add it to the cohort's 'covariates'.")
        values, levels = data.covariates[name], self.levels_[name]
        if not len(levels):
            if values.dtype.kind == "U":
                raise InputError(f"The model learned '{name}' as a number, but here it is text. Give numbers.")
            return values[:, None]
        text = np.strings.lower(values) if values.dtype.kind == "U" else np.strings.mod("%g", values)
        return np.where(np.isin(text, levels)[:, None], text[:, None] == levels, np.nan)

    def unknown_labels(self, data: Data, name: str) -> tuple[list[str], bool]:
        """The labels of a covariate that training did not have, and whether those are all its labels."""
        values, unread = data.covariates[name], np.isnan(self._columns(data, name)[:, 0])
        given = values != "" if values.dtype.kind == "U" else ~np.isnan(values)
        return np.unique(values[given & unread]).astype(np.str_).tolist(), bool(unread.all())

    def transform(self, data: Data) -> Data:
        blocks, features, known = [np.empty((len(data), 0))], [], np.zeros(len(data), bool)
        for name, levels in self.levels_.items():
            columns = self._columns(data, name)
            blocks.append(np.where(np.isnan(columns), self.means_[name], columns))
            known |= ~np.isnan(columns[:, 0])
            features += [f"{name}: {level}" for level in levels] or [name]
        values = np.hstack(blocks).astype(np.float32)
        layer = Layer(values, np.array(features, np.str_), "numeric", np.ones(len(data), bool))
        if self.beside_layers:
            return replace(data, layers=data.layers | ({BESIDE: replace(layer, present=known)} if features else {}))
        return replace(data, layers={LAYER: layer})
