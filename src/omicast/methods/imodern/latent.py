"""Step 2: the layers side by side become a few latent features, by the autoencoder or by principal components."""

from abc import abstractmethod
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.methods.imodern.autoencoder import Autoencoder, Settings, Trained, train_autoencoder
from omicast.stats.components import principal_axes
from omicast.stats.folds import inner_folds
from omicast.stats.group_tests import mid_ranks
from omicast.steps.base import Transformer
from omicast.steps.device import restored

LATENT = "latent"
SLICES = 10
FEWEST_COMPONENTS = 20


class Embedding(Transformer):
    @abstractmethod
    def encode(self, x: Array) -> Array: ...

    def transform(self, data: Data) -> Data:
        return replace(data, derived=data.derived | {LATENT: self.encode(data.matrix())})


@dataclass
class PrincipalComponents(Embedding):
    name = "latent_components"
    count: int
    axes_: Array = field(default_factory=lambda: np.empty(0))

    def fit(self, data: Data, outcome: Outcome) -> Self:
        self.axes_ = principal_axes(data.matrix(), self.count, self.count)
        return self

    def encode(self, x: Array) -> Array:
        return x @ self.axes_


@dataclass
class Autoencoding(Embedding):
    """Expects centred layers. A tenth of the donors picks the epoch and, with `tune`, the settings.

    The training samples span no more dimensions than there are samples, and rotating them keeps squared errors.
    So on their principal components the network has the same loss, with far fewer weights. Components that are
    only noise are left out: it could learn nothing from them that holds for a new sample.
    """

    name = "autoencoder"
    settings: dict[str, Any]
    """The fields of `Settings`."""
    components: int | None = None
    """Train on at most this many principal components; on the features if None."""
    tune: int = 0
    seed: int = 0
    settings_: dict[str, Any] = field(default_factory=dict)
    axes_: Array = field(default_factory=lambda: np.empty(0))
    unit_: float = 1.0
    weights_: dict[str, Array] = field(default_factory=dict)
    errors_: Array = field(default_factory=lambda: np.empty(0))
    """After each epoch, the validation error as a share of the validation samples' variance."""

    def fit(self, data: Data, outcome: Outcome) -> Self:
        x, everyone = data.matrix(), np.arange(len(data))
        if self.components:
            self.axes_ = principal_axes(x, self.components, FEWEST_COMPONENTS)
        x = self._inputs(x)
        self.unit_ = float(np.sqrt(np.einsum("ij,ij->i", x, x).mean() / x.shape[1])) or 1.0
        x /= self.unit_
        slices = inner_folds(data.donors, np.zeros(len(data)), SLICES, self.seed) or [(everyone, everyone)]
        rows, validation = slices[0]

        def trained(settings: Settings) -> Trained:
            return train_autoencoder(x, rows, validation, settings, self.seed)

        settings = Settings(**self.settings)
        if self.tune:
            from omicast.methods.imodern.tuning import search

            settings = search(lambda tried: trained(tried).errors.min(), settings, self.tune, self.seed)
        self.weights_, errors = trained(settings)
        self.settings_, self.errors_ = asdict(settings), errors / np.square(x[validation]).mean().clip(1e-12)
        return self

    def _inputs(self, x: Array) -> Array:
        return (x @ self.axes_ if self.components else x) / np.float32(self.unit_)

    def _network(self) -> Autoencoder:
        inputs = self.weights_["last.bias"].shape[-1]
        return restored(lambda: Autoencoder(inputs, Settings(**self.settings_)), self.weights_)

    def encode(self, x: Array) -> Array:
        return self._network().encode(torch.from_numpy(self._inputs(x))).numpy()

    def reconstruct(self, x: Array) -> Array:
        rebuilt = self._network()(torch.from_numpy(self._inputs(x))).numpy() * np.float32(self.unit_)
        return rebuilt @ self.axes_.T if self.components else rebuilt

    def exhibits(self, data: Data) -> dict[str, Any]:
        rebuilt, quality = self.reconstruct(data.matrix()), {}
        for name, layer in data.layers.items():
            own, rebuilt = np.split(rebuilt, [len(layer.features)], axis=1)
            if layer.present.any():
                quality[name] = _quality(layer.values[layer.present], own[layer.present], layer.kind)
        return {"reconstruction": quality, "errors": self.errors_, "settings": self.settings_}


def _quality(true: Array, rebuilt: Array, kind: str) -> dict[str, Array]:
    """Per sample, over a layer's features. A mutation counts as right if it is nearer to its own state."""
    errors, unknown = np.abs(rebuilt - true), np.full(len(true), np.nan)
    first, second = mid_ranks(true), mid_ranks(rebuilt)
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return {
        "mse": np.square(errors).mean(axis=1),
        "mae": errors.mean(axis=1),
        "variance": np.square(true).mean(axis=1),
        "spearman": unknown if kind == "mutation" else np.einsum("ij,ij->i", first, second) / lengths.clip(1e-12),
        "accuracy": (errors < 0.5).mean(axis=1) if kind == "mutation" else unknown,
    }
