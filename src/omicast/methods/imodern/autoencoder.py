"""The autoencoder and its training."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from omicast.arrays import Array
from omicast.steps.device import training, weights_of
from omicast.steps.member_layers import Linear, dropout
from omicast.steps.training import Schedule, train

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "tanh": torch.tanh,
    "relu": torch.relu,
    "leaky_relu": functional.leaky_relu,
    "sigmoid": torch.sigmoid,
}
MIN_BATCHES, MAX_BATCHES = 8, 64


@dataclass(frozen=True)
class Settings:
    hidden: Sequence[int]
    latent: int
    activation: str
    dropout: float
    rate: float
    batch: int
    epochs: int
    patience: int
    averaging: float


class Autoencoder(nn.Module):
    """The decoder mirrors the encoder. The first layer is batch-normalised, and dropout follows the wide ones."""

    mean: Tensor
    variance: Tensor

    def __init__(self, inputs: int, settings: Settings) -> None:
        super().__init__()
        self.rate, self.activation = settings.dropout, ACTIVATIONS[settings.activation]
        widths = [*settings.hidden, settings.latent]
        self.first = Linear(1, inputs, widths[0])
        self.gain, self.shift = nn.Parameter(torch.ones(1, widths[0])), nn.Parameter(torch.zeros(1, widths[0]))
        self.register_buffer("mean", torch.zeros(widths[0]))
        self.register_buffer("variance", torch.ones(widths[0]))
        self.encoder = nn.ModuleList(Linear(1, *sizes) for sizes in pairwise(widths))
        self.decoder = nn.ModuleList(Linear(1, *sizes) for sizes in pairwise(widths[::-1]))
        self.last = Linear(1, widths[0], inputs, gain=0.0)

    def settle(self, x: Tensor) -> None:
        """Takes the batch statistics from all training rows. Running ones would not fit averaged weights."""
        self.variance, self.mean = torch.var_mean(self.first(x[None])[0].float(), dim=0, correction=0)

    def encode(self, x: Tensor) -> Tensor:
        sampled = self.training and len(x) > 1
        mean, variance = (None, None) if sampled else (self.mean, self.variance)
        hidden = functional.batch_norm(self.first(x[None])[0], mean, variance, self.gain[0], self.shift[0], sampled)[
            None
        ]
        for layer in self.encoder:
            hidden = layer(dropout(self.activation(hidden), self.rate, self.training))
        return self.activation(hidden)[0]

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.encode(x)[None]
        for layer in self.decoder:
            hidden = dropout(self.activation(layer(hidden)), self.rate, self.training)
        return self.last(hidden)[0]


class Trained(NamedTuple):
    weights: dict[str, Array]
    errors: Array
    """The mean squared error on the validation rows after each epoch."""


def train_autoencoder(values: Array, rows: Array, validation: Array, settings: Settings, seed: int) -> Trained:
    timing = {key: getattr(settings, key) for key in ("epochs", "batch", "rate", "patience", "averaging")}
    batches, errors = {"min_batches": MIN_BATCHES, "max_batches": MAX_BATCHES}, []
    with training(seed):
        seen, unseen = torch.as_tensor(values[rows]), torch.as_tensor(values[validation])

        def loss(network: Autoencoder, batch: Tensor) -> Tensor:
            inputs = seen[batch[0]]
            return functional.mse_loss(network(inputs), inputs)

        def error(network: Autoencoder) -> Tensor:
            network.settle(seen)
            errors.append(functional.mse_loss(network(unseen), unseen).item())
            return torch.tensor(errors[-1:])

        network, schedule = Autoencoder(values.shape[1], settings), Schedule(**timing, **batches)
        network = train(network, [torch.arange(len(seen))], loss, error, schedule).requires_grad_(False)
        network.settle(seen)
    return Trained(weights_of(network), np.array(errors))
