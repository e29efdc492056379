"""From the leading variants to the paper's feature sets. Each feature's ranks travel in `Layer.about`."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from omicast.arrays import Array, evenly
from omicast.cohort.data import Data
from omicast.cohort.genotypes import KIND
from omicast.cohort.outcome import Outcome
from omicast.stats.association import squared_correlation, strongest
from omicast.stats.boruta import boruta
from omicast.stats.components import principal_components
from omicast.steps.base import Transformer, labelled
from omicast.steps.selection import Selection
from omicast.steps.variant_panel import VariantPanel

COMPONENTS = 50
MAX_PCA_SAMPLES = 1000
RANKED_BY = {"association": "z", "boruta": "boruta", "pca": "pca"}


def one_hot(levels: Array) -> Array:
    """Three columns per feature. An imputed value lies between two genotypes, and is shared between their columns."""
    return np.maximum(1 - np.abs(levels[:, :, None] - np.arange(3, dtype=np.float32)), 0).reshape(len(levels), -1)


def marks(data: Data, name: str) -> Array:
    """One entry of `about` for every column of the matrix; NaN where a feature has none."""
    return np.concatenate([one.about.get(name, np.full(len(one.features), np.nan)) for one in data.layers.values()])


def quarter(data: Data) -> int:
    return max(int(np.isfinite(marks(data, "z")).sum()) // 4, 1)


def feature_set(data: Data, name: str, size: int) -> Array:
    """The columns among the top `size` of a ranking, or of both Boruta's and PCA's for the intersection."""
    if name in RANKED_BY:
        scores = marks(data, RANKED_BY[name])
        return strongest(scores, min(size, int(np.isfinite(scores).sum())))
    worse = np.max([np.argsort(-marks(data, key), kind="stable").argsort() for key in ("boruta", "pca")], axis=0)
    return np.flatnonzero(worse <= max(size - 1, int(worse.min())))


@dataclass
class ThreeLevels(Selection):
    """Keeps the `count` features of highest z, and puts any that are not genotypes on a scale of 0 to 2 like theirs."""

    name = "three_levels"
    count: int
    z_: dict[str, Array] = field(default_factory=dict)
    knots_: dict[str, Array] = field(default_factory=dict)
    """The values that become 0, 1 and 2: the middles of the training thirds."""

    def fit(self, data: Data, outcome: Outcome) -> Self:
        known, own = labelled(data, outcome)
        scores = {
            name: layer.about["z"]
            if layer.kind == KIND
            else np.sqrt(len(known) * squared_correlation(layer.values, own.one_hot))
            for name, layer in known.layers.items()
        }
        lowest = np.sort(np.concatenate(list(scores.values())))[::-1][: self.count][-1]
        for name, z in scores.items():
            if len(columns := strongest(z, min(self.count, int((z >= lowest).sum())))):
                self.columns_[name], self.z_[name] = columns, z[columns]
            if len(columns) and data.layers[name].kind != KIND:
                values = data.layers[name].values[:, columns]
                thirds = np.quantile(values, [1 / 6, 1 / 2, 5 / 6], axis=0)
                spread = np.linspace(values.min(axis=0), values.max(axis=0) + 1e-6, 3)
                self.knots_[name] = np.where(np.diff(thirds, axis=0).min(axis=0) > 0, thirds, spread).astype(np.float32)
        return self

    def list_retained_values(self) -> list[str]:
        descriptions = super().list_retained_values()
        if self.knots_:
            descriptions.append(
                "quantiles or extremes of the selected features, some of which are values of single samples"
            )
        return descriptions

    def transform(self, data: Data) -> Data:
        layers = {}
        for name, layer in super().transform(data).layers.items():
            if name in self.knots_:
                low, middle, high = self.knots_[name]
                offset = layer.values - middle
                layer = replace(
                    layer, values=(1 + offset / np.where(offset < 0, middle - low, high - middle).clip(1e-9)).clip(0, 2)
                )
            layers[name] = replace(layer, about=layer.about | {"z": self.z_[name]})
        return replace(data, layers=layers)


@dataclass
class BorutaAndPca(Transformer):
    """Scores each feature by its best one-hot column: in Boruta, and by the sum of absolute PCA loadings."""

    name = "boruta_and_pca"
    supervised = True
    trees: int
    rounds: int
    seed: int
    scores_: dict[str, Array] = field(default_factory=dict)

    def fit(self, data: Data, outcome: Outcome) -> Self:
        known, own = labelled(data, outcome)
        encoded, rng = one_hot(known.matrix()), np.random.default_rng(self.seed)
        relevance = boruta(encoded > 0.5, own.codes, rng, trees=self.trees, rounds=self.rounds)
        some = encoded[evenly(np.arange(len(encoded)), MAX_PCA_SAMPLES)]
        some -= some.mean(axis=0)
        loadings = some.T @ principal_components(some, COMPONENTS)[0]
        loadings /= np.maximum(np.linalg.norm(loadings, axis=0), 1e-3)
        # The decision comes first, and the importance orders features that share one.
        scores = {
            "boruta": relevance.decision + 1 - 1 / (1 + relevance.importance),
            "pca": np.abs(loadings).sum(axis=1),
        }
        self.scores_ = {name: score.reshape(-1, 3).max(axis=1) for name, score in scores.items()}
        return self

    def transform(self, data: Data) -> Data:
        layers, start = {}, 0
        for name, layer in data.layers.items():
            own = slice(start, start := start + len(layer.features))
            layers[name] = replace(layer, about=layer.about | {key: one[own] for key, one in self.scores_.items()})
        return replace(data, layers=layers)


@dataclass
class Neighbours(VariantPanel):
    """Adds the variants on each side of those in the intersection, and marks all of them in `about["near"]`."""

    name = "neighbours"
    supervised = True
    each_side: int = 6

    def fit(self, data: Data, outcome: Outcome) -> Self:
        central, start = feature_set(data, "intersection", quarter(data)), 0
        for name, layer in data.layers.items():
            own = central[(central >= start) & (central < start + len(layer.features))] - start
            start += len(layer.features)
            if layer.kind != KIND:
                continue
            genotypes, rows = data.genotypes[name], layer.about["row"]
            stored, readable = genotypes.stored, ~genotypes.stored.palindromic
            readable[rows] = True
            ordered = stored.variants.select("chrom", "pos", row=pl.int_range(pl.len())).filter(readable)
            ordered = ordered.sort("chrom", "pos", "row")
            order, chromosome = ordered["row"].to_numpy(), ordered["chrom"].rle_id().to_numpy()
            centres = np.flatnonzero(np.isin(order, rows[own]))[:, None]
            window = (centres + np.arange(-self.each_side, self.each_side + 1)).clip(0, len(order) - 1)
            near = np.unique(order[window[chromosome[window] == chromosome[centres]]])
            added = np.setdiff1d(near, rows)
            about = {key: np.append(values, np.full(len(added), np.nan)) for key, values in layer.about.items()}
            about["row"] = np.append(rows, added)
            about["near"] = np.isin(about["row"], near).astype(np.float64)
            self.remember(name, stored, genotypes.people[genotypes.one_per_genome(outcome.known)], about)
        return self
