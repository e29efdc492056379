"""The omics map: features arranged on a square grid so that similar ones lie together."""

import math
import warnings
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.steps.base import Transformer
from omicast.threads import blocks

type Projection = Literal["tsne", "umap"]

MOST_AT_ONCE, BAND = 4000, 1500
"""Assignment is cubic, so a larger map is filled in bands of rows, each of about this many cells."""


@dataclass
class FeatureMap(Transformer):
    """Give each feature a channel, a row and a column. Values stay where they are; `cells_` says where they go."""

    name = "feature_map"
    projection: Projection = "tsne"
    channel_per_layer: bool = False
    seed: int = 0
    cells_: Array = field(default_factory=lambda: np.empty((0, 3), np.int64))

    def fit(self, data: Data, outcome: Outcome) -> Self:
        features = data.matrix().T
        features = features - features.mean(axis=1, keepdims=True)
        features /= np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1e-12)
        sizes = [len(layer.features) for layer in data.layers.values()]
        channels = np.repeat(np.arange(len(sizes)) * self.channel_per_layer, sizes)
        self.cells_ = np.column_stack([channels, to_grid(to_plane(features, self.projection, self.seed))])
        return self

    def transform(self, data: Data) -> Data:
        return replace(data, cells=self.cells_)

    def exhibits(self, data: Data) -> dict[str, Any]:
        layers = data.layers.items()
        return {
            "cells": self.cells_,
            "cell_layers": np.concatenate([np.full(len(layer.features), name) for name, layer in layers]),
            "cell_features": np.concatenate([layer.features for _, layer in layers]),
            "cell_values": data.matrix(),
        }


def to_plane(points: Array, projection: Projection, seed: int) -> Array:
    """Embed rows in two dimensions. On rows of unit length, neighbours are those of highest cosine similarity."""
    if len(points) < 5 or points.shape[1] < 2:
        return np.column_stack([points[:, 0], points[:, -1]])
    if projection == "umap":
        from umap.umap_ import UMAP

        with warnings.catch_warnings(action="ignore"):
            return UMAP(n_neighbors=min(15, len(points) - 1), random_state=seed, n_jobs=1).fit_transform(points)
    from sklearn.manifold import TSNE

    perplexity = min(30, (len(points) - 1) / 3)
    return TSNE(perplexity=perplexity, max_iter=400, angle=0.8, random_state=seed).fit_transform(points)


def to_grid(points: Array) -> Array:
    """The row and column of each point on the smallest square grid, by Jonker-Volgenant assignment."""
    side = math.ceil(math.sqrt(len(points)))
    grid = np.argwhere(np.ones((side, side)))
    # Ranks spread the points evenly first, which keeps their order and shortens the search many times over.
    spread = points.argsort(axis=0, kind="stable").argsort(axis=0) * (side - 1) / max(len(points) - 1, 1)
    if len(points) <= MOST_AT_ONCE:
        return _assigned(spread, grid)
    cells, order = np.empty((len(points), 2), np.int64), spread[:, 0].argsort()
    for band in blocks(len(points), side * math.ceil(BAND / side)):
        cells[order[band]] = _assigned(spread[order[band]], grid[band])
    return cells


def _assigned(points: Array, cells: Array) -> Array:
    return cells[linear_sum_assignment(cdist(points, cells, "sqeuclidean"))[1]]
