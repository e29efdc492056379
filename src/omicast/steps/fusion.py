"""Similarity network fusion (Wang et al. 2014), extended to samples that the network has never seen."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.steps.base import Transformer
from omicast.steps.landmarks import landmarks

LINKS, IN_NETWORK = "links", "in_network"
TINY = 1e-30


@dataclass
class SimilarityFusion(Transformer):
    """Fuse one network of training samples per layer, then link each sample to the training samples.

    A sample's links are one more round of fusion from its nearest training samples in each layer. A
    training sample is linked by that same rule with itself and its donor left out, as a stranger
    would be, so that later steps see training and new samples alike. Links go to `derived["links"]`.

    Of a large cohort only the landmarks form the network, and the others are linked to them.
    """

    name = "similarity_fusion"
    keeps = "every feature of the training samples in the network, scaled, to which new samples are linked"
    neighbours: int = 20
    mu: float = 0.5
    rounds: int = 20
    training_: dict[str, Array] = field(default_factory=dict)
    present_: dict[str, Array] = field(default_factory=dict)
    radii_: dict[str, Array] = field(default_factory=dict)
    """Each training sample's mean distance to its neighbours."""
    onward_: dict[str, Array] = field(default_factory=dict)
    """Per layer, where a link to a training sample leads after one round of fusion."""

    def fit(self, data: Data, outcome: Outcome) -> Self:
        self.fit_transform(data, outcome)
        return self

    def fit_transform(self, data: Data, outcome: Outcome) -> Data:
        nodes = landmarks(data)
        kin = data.donors[:, None] == data.donors[nodes]
        full, local = {}, {}
        for name, layer in data.layers.items():
            self.training_[name], self.present_[name] = layer.values[nodes], layer.present[nodes]
            distances = self._distances(data, name)
            distances[kin] = np.inf
            self.radii_[name] = self._nearest(distances[nodes])[1]
            to_all, local[name] = self._affinities(distances, name)
            full[name] = to_all[nodes]
        within = [nearest[nodes] for nearest in local.values()]
        for name, nearest, others in zip(local, within, fuse(list(full.values()), within, self.rounds), strict=True):
            self.onward_[name] = (nearest @ others.T).T
        return self._linked(replace(data, derived=data.derived | {IN_NETWORK: nodes}), local, kin)

    def transform(self, data: Data) -> Data:
        local = {name: self._affinities(self._distances(data, name), name)[1] for name in self.training_}
        return self._linked(data, local)

    def _linked(self, data: Data, local: dict[str, csr_array], kin: Array | None = None) -> Data:
        links = np.sum([nearest @ self.onward_[name] for name, nearest in local.items()], axis=0)
        if kin is not None:
            links[kin] = 0
        return replace(data, derived=data.derived | {LINKS: _rows_to_one(links)})

    def _distances(self, data: Data, name: str) -> Array:
        """Euclidean, to each training sample; infinite where either lacks the layer."""
        layer = data.layers[name]
        # Double precision, or rounding could give a sample other neighbours alone than in company.
        new, training = layer.values.astype(np.float64), self.training_[name].astype(np.float64)
        squares = np.einsum("ij,ij->i", new, new)[:, None] + np.einsum("ij,ij->i", training, training)
        distances = np.sqrt((squares - 2 * new @ training.T).clip(1e-8))
        distances[~layer.present] = np.inf
        distances[:, ~self.present_[name]] = np.inf
        return distances

    def _nearest(self, distances: Array) -> tuple[Array, Array]:
        """Which training samples are neighbours, ties included, and their mean distance."""
        last = min(self.neighbours, distances.shape[1]) - 1
        limit = np.partition(distances, last, axis=1)[:, [last]]
        near = (distances <= limit * (1 + 1e-9)) & np.isfinite(distances)
        return near, np.where(near, distances, 0).sum(axis=1) / near.sum(axis=1).clip(1)

    def _affinities(self, distances: Array, name: str) -> tuple[Array, csr_array]:
        """The scaled exponential kernel, to all training samples and to neighbours only; rows sum to 1."""
        near, radii = self._nearest(distances)
        finite = np.isfinite(distances)
        distances = np.where(finite, distances, 1)
        width = self.mu * (radii[:, None] + self.radii_[name] + distances) / 3
        kernel = np.where(finite, np.exp(-0.5 * np.square(distances / width)) / width, 0)
        return _rows_to_one(kernel), csr_array(_rows_to_one(kernel * near))


def fuse(full: list[Array], local: list[csr_array], rounds: int) -> list[Array]:
    """Diffuse each layer's neighbours through the other layers' networks, `rounds` times.

    Returns, for each layer, the mean network of the other layers.
    """

    def normalised(network: Array) -> Array:
        network = network + network.T
        np.fill_diagonal(network, 0)
        network = _rows_to_one(network) / 2
        np.fill_diagonal(network, 0.5)
        return network

    def others(networks: list[Array]) -> list[Array]:
        total = sum(networks[1:], networks[0])
        return [(total - own) / (len(networks) - 1) for own in networks] if len(networks) > 1 else networks

    networks = [normalised(network) for network in full]
    for _ in range(rounds if len(networks) > 1 else 0):
        networks = [normalised(s @ (s @ other).T) for s, other in zip(local, others(networks), strict=True)]
    return others(networks)


def _rows_to_one(weights: Array) -> Array:
    return (weights / np.maximum(weights.sum(axis=1, keepdims=True), TINY)).astype(np.float32, copy=False)


@dataclass
class Enhancement(Transformer):
    """Mix each sample's features with those of the training samples that it is linked to."""

    name = "enhancement"
    keeps = "the selected features of the training samples in the network, from which new samples are enhanced"
    own_weight: float = 0.5
    training_: dict[str, Array] = field(default_factory=dict)

    def fit(self, data: Data, outcome: Outcome) -> Self:
        self.training_ = {name: layer.values[data.derived[IN_NETWORK]] for name, layer in data.layers.items()}
        return self

    def transform(self, data: Data) -> Data:
        links = (1 - self.own_weight) * data.derived[LINKS]
        own = 1 - links.sum(axis=1, keepdims=True)  # All of it, for a sample without links.
        mixed = {name: own * layer.values + links @ self.training_[name] for name, layer in data.layers.items()}
        return replace(data.with_values(mixed), derived={k: v for k, v in data.derived.items() if k != LINKS})
