"""Step 5: dense networks that tell a patient's group, one from all signatures and one from each layer's."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.steps.base import Labelled, Learner, Prediction
from omicast.steps.device import restored, training, weights_of
from omicast.steps.member_layers import Linear
from omicast.steps.training import Schedule, train

BATCH, MIN_BATCHES = 32, 8
NOISE, MAX_NOISE = 0.2, 3.0
"""Noise on the training inputs acts as a ridge penalty: in their deviations, that on a layer's mean, and on one."""
HIDING = 0.5
"""The share of training samples from which the joint network sees only some layers, drawn at random."""


class Networks(nn.Module):
    """Member 0 reads all layers, and each further member one. Each has one hidden layer."""

    def __init__(self, sizes: Sequence[int], width: int, groups: int) -> None:
        super().__init__()
        self.sizes = list(sizes)
        # A start near zero keeps chance out of Olden's ranking.
        self.joint = Linear(1, sum(sizes), width, gain=0.01)
        self.alone = nn.ModuleList(Linear(1, size, width, gain=0.01) for size in sizes)
        self.head = Linear(1 + len(sizes), width, groups)

    def forward(self, x: Tensor, shown: Tensor) -> Tensor:
        """Logits, members by samples by groups. `shown` is samples by layers: those that the joint network gets."""
        sizes = torch.tensor(self.sizes)
        # Inputs are averaged, so that one rate suits ten signatures and ten thousand, and any choice of layers.
        weights = shown / (shown * sizes).sum(dim=1, keepdim=True).clamp(min=1)
        hidden = [self.joint((x * weights.repeat_interleave(sizes, dim=1) * sum(self.sizes) ** 0.5)[None])]
        parts = zip(self.alone, x.split(self.sizes, dim=1), strict=True)
        hidden += [layer(part[None] / part.shape[1] ** 0.5) for layer, part in parts]
        return self.head(torch.cat(hidden).tanh())


@dataclass
class GroupNetworks(Learner):
    """A sample with one layer is judged by that layer's network, and any other by the joint one."""

    name = "group_networks"
    width: int = 32
    epochs: int = 15
    rate: float = 3e-3
    seed: int = 0
    weights_: dict[str, Array] = field(default_factory=dict)

    def fit(self, data: Data, outcome: Outcome, tune_on: Labelled | None = None) -> Self:
        with training(self.seed):
            (x, present), y, sizes = _inputs(data), torch.as_tensor(outcome.codes), torch.tensor(_sizes(data))
            noise = x.std(dim=0, correction=0) * (NOISE * sizes.sqrt()).clamp(max=MAX_NOISE).repeat_interleave(sizes)
            counted = torch.cat([present.amax(dim=1, keepdim=True), present], dim=1).T

            def loss(network: Networks, batch: Tensor) -> Tensor:
                rows = batch[0]
                luck = torch.rand(present[rows].shape) * present[rows]
                cut = torch.rand(len(rows), 1) * luck.amax(dim=1, keepdim=True) * (torch.rand(len(rows), 1) < HIDING)
                logits = network(x[rows].addcmul_(torch.randn(len(rows), x.shape[1]), noise), (luck > cut).float())
                errors = functional.cross_entropy(logits.mT, y[rows].expand(len(logits), -1), reduction="none")
                return (errors * counted[:, rows]).mean(dim=1).sum()

            schedule = Schedule(self.epochs, BATCH, self.rate, averaging=2, min_batches=MIN_BATCHES)
            network = Networks(_sizes(data), self.width, len(outcome.classes))
            network = train(network, [torch.arange(len(x))], loss, None, schedule)
        self.weights_ = weights_of(network)
        return self

    def predict(self, data: Data) -> Prediction:
        network = restored(lambda: Networks(_sizes(data), *self.weights_["head.weight"].shape[1:]), self.weights_)
        x, present = _inputs(data)
        member = torch.where(present.sum(dim=1) == 1, 1 + present.argmax(dim=1), 0)
        logits = network(x, present)[member, torch.arange(len(x))]
        return Prediction(logits.double().softmax(dim=1).numpy())

    def olden(self) -> Array:
        """Olden's connection weights of the joint network: positive where a higher value points to the last class."""
        paths = self.weights_["joint.weight"][0].astype(np.float64) @ self.weights_["head.weight"][0]
        towards_last = paths[:, -1] - paths[:, :-1].mean(axis=1)
        return towards_last / max(np.abs(towards_last).max(), 1e-300)

    def importance(self, data: Data, outcome: Outcome) -> Array:
        return np.abs(self.olden())


def _sizes(data: Data) -> list[int]:
    return [len(layer.features) for layer in data.layers.values()]


def _inputs(data: Data) -> tuple[Tensor, Tensor]:
    present = np.column_stack([layer.present for layer in data.layers.values()])
    return torch.as_tensor(data.matrix()), torch.as_tensor(present).float()
