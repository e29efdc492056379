"""An ensemble of networks as a learner: training with early stopping, voting, and importance by masking."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from omicast.arrays import Array, at_random
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.stats.association import strongest
from omicast.stats.folds import inner_folds
from omicast.steps.base import Labelled, Learner, Prediction
from omicast.steps.device import restored, training, weights_of
from omicast.steps.networks import Classifier, ConvolutionalNetworks, DenseNetworks, VisionTransformers
from omicast.steps.training import Schedule, train

SLICES = 10
CHUNK = 256
MASKED = 150


@dataclass
class NetworkEnsemble(Learner):
    """Each member leaves out its own tenth of the training donors; the loss on those tenths picks the epoch."""

    name = "network_ensemble"
    trusts_selection = True
    architecture: Literal["transformer", "convolutional", "dense"]
    sizes: dict[str, Any]
    """The keyword arguments of the architecture's class."""
    schedule: dict[str, Any]
    """The fields of `Schedule`."""
    noise: float = 0.0
    """The deviation of the noise added to training inputs, which acts as a ridge penalty."""
    mixing: float = 0.0
    """Each training sample is blended with another, label included, by up to this share."""
    seed: int = 0
    cells_: Array = field(default_factory=lambda: np.empty(0))
    features_: int = 0
    classes_: int = 0
    weights_: dict[str, Array] = field(default_factory=dict)

    def fit(self, data: Data, outcome: Outcome, tune_on: Labelled | None = None) -> Self:
        self.cells_, self.features_, self.classes_ = data.cells, data.matrix().shape[1], len(outcome.classes)
        with training(self.seed):
            network = self._build()
            x, y = _arranged(data, network), torch.as_tensor(outcome.one_hot).float()
            members, everyone = len(network.head.weight), np.arange(len(data))
            slices = inner_folds(data.donors, outcome.strata, SLICES, self.seed) or [(everyone, everyone)]
            rows, left_out = zip(*(slices[member % len(slices)] for member in range(members)), strict=True)
            watched = torch.as_tensor(np.stack([np.resize(own, max(map(len, left_out))) for own in left_out]))

            def loss(network: Classifier, batch: Tensor) -> Tensor:
                share = self.mixing * torch.rand(batch.shape[1], 1)
                inputs, targets = (values[batch].lerp_(values[batch.roll(1, 1)], share) for values in (x, y))
                inputs.add_(torch.randn(inputs.shape[1:]), alpha=self.noise)
                return functional.cross_entropy(network(inputs).flatten(0, 1), targets.flatten(0, 1))

            def error(network: Classifier) -> Tensor:
                if tune_on is not None:
                    logits = network(_arranged(tune_on[0], network).expand(members, -1, -1))
                    return (logits.argmax(-1) != torch.as_tensor(tune_on[1].codes)).float().mean(1)
                # One slice is too small to judge by, so the members stop together, on all of theirs.
                return -(network(x[watched]).log_softmax(-1) * y[watched]).mean().expand(members)

            own_rows = [torch.as_tensor(own if tune_on is None else everyone) for own in rows]
            network = train(network, own_rows, loss, error, Schedule(**self.schedule))
        self.weights_ = weights_of(network)
        return self

    def predict(self, data: Data) -> Prediction:
        network = self._trained()
        votes = torch.cat([_vote(network, x) for x in _arranged(data, network).split(CHUNK)]).double()
        return Prediction((votes / votes.sum(dim=1, keepdim=True)).numpy())

    def importance(self, data: Data, outcome: Outcome) -> Array:
        """The rise in the squared error of the vote when a feature is masked to its training mean, zero.

        One gradient estimates that rise for all features; the leaders are then really masked.
        """
        network, rows = self._trained(), at_random(np.arange(len(data)), CHUNK)
        x, y = _arranged(data.take(rows), network), torch.as_tensor(outcome.one_hot[rows])

        def error(inputs: Tensor) -> Tensor:
            return (_vote(network, inputs) - y).square().sum(dim=1).mean()

        unmasked = error(x.requires_grad_())
        (gradient,) = torch.autograd.grad(unmasked, x)
        x = x.detach()
        rises = (-gradient * x).sum(dim=0).numpy()[network.places].astype(np.float64)
        for feature in strongest(rises, MASKED):
            masked = x.index_fill(1, torch.tensor(network.places[feature]), 0)
            rises[feature] = error(masked).item() - unmasked.item()
        return rises

    def exhibits(self, data: Data) -> dict[str, Any]:
        network = self._trained()
        chunks = _arranged(data, network).split(CHUNK)
        embedding = torch.cat([network.embed(x.expand(len(network.head.weight), -1, -1)) for x in chunks], dim=1)
        return {"embedding": embedding.transpose(0, 1).flatten(1).numpy()}

    def _build(self) -> Classifier:
        if self.architecture == "dense":
            return DenseNetworks(self.features_, self.classes_, **self.sizes)
        kind = VisionTransformers if self.architecture == "transformer" else ConvolutionalNetworks
        return kind(self.cells_, self.classes_, **self.sizes)

    def _trained(self) -> Classifier:
        return restored(self._build, self.weights_)


def _arranged(data: Data, network: Classifier) -> Tensor:
    inputs = np.zeros((len(data), network.inputs), np.float32)
    inputs[:, network.places] = data.matrix()
    return torch.as_tensor(inputs)


def _vote(network: Classifier, x: Tensor) -> Tensor:
    return network(x.expand(len(network.head.weight), -1, -1)).softmax(-1).mean(0)
