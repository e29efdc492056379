"""The one training loop. It trains all members of an ensemble at once, each on its own rows.

The first axis of every parameter is the member. A parameter that only some members have belongs to
the first ones.
"""

import copy
import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from omicast.steps.device import mixed_precision

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch: int
    rate: float
    weight_decay: float = 0.0
    patience: int = 20
    """Stop when no member has improved for this many epochs."""
    averaging: float = 0.0
    """Judge and keep a running mean of the weights over about this many epochs, not the weights themselves."""
    min_batches: int = 1
    """An epoch of a small cohort goes over its rows as often as it takes to make this many batches."""
    max_batches: int | None = None
    """An epoch of a large cohort is this many batches of its rows, drawn anew each time."""


def train[Network: nn.Module](
    network: Network,
    rows: Sequence[Tensor],
    loss: Callable[[Network, Tensor], Tensor],
    error: Callable[[Network], Tensor] | None,
    schedule: Schedule,
) -> Network:
    """Train with AdamW, and return the network with each member as it was at its lowest `error`.

    `rows` holds each member's training rows. `loss` takes a batch of them (members by batch size),
    and `error` gives one validation error per member. Without `error` the last weights are kept.
    Parameters that need no gradient stay as they are. Randomness comes from torch's global seed.
    """
    longest = max(len(own) for own in rows)
    size = min(schedule.batch, longest)
    batches = max(math.ceil(longest / size), schedule.min_batches)
    batches = min(batches, schedule.max_batches or batches)
    smoothed, best = copy.deepcopy(network).eval(), copy.deepcopy(network).eval()
    weights, smooth_weights, best_weights = (
        tuple(weight for weight in one.parameters() if weight.requires_grad) for one in (network, smoothed, best)
    )
    descend = _adamw(weights, schedule)
    lowest = torch.full((len(rows),), math.inf)
    step = stale = 0
    network.train()
    for epoch in range(1, schedule.epochs + 1):
        log.info("Epoch %d of at most %d", epoch, schedule.epochs)
        order = torch.stack([_shuffled(own, batches * size) for own in rows])
        for batch in order.split(size, dim=1):
            with mixed_precision():
                value = loss(network, batch)
            gradients = torch.autograd.grad(value, weights)
            step += 1
            with torch.no_grad():
                descend(gradients)
                share = 1 / max(min(schedule.averaging * batches, step / 3), 1)
                torch._foreach_lerp_(smooth_weights, weights, share)
        if error is None:
            continue
        with torch.no_grad():
            with mixed_precision():
                errors = error(smoothed)
            improved = errors < lowest
            lowest = torch.where(improved, errors, lowest)
            for kept, current in zip(best_weights, smooth_weights, strict=True):
                members = improved[: len(kept)]
                kept[members] = current[members]
        stale = 0 if improved.any() else stale + 1
        if stale >= schedule.patience:
            break
    return best if error else smoothed


def _adamw(weights: Sequence[Tensor], schedule: Schedule) -> Callable[[Sequence[Tensor]], None]:
    """Torch's functional AdamW. Its optimiser classes import the compiler, which would cost each job a second."""
    means, squares = ([torch.zeros_like(weight) for weight in weights] for _ in range(2))
    steps = [weight.new_zeros(()) for weight in weights]
    settings: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False, "maximize": False}
    settings |= {"lr": schedule.rate, "weight_decay": schedule.weight_decay, "fused": True}
    # The fused kernel reads memory in order, so a gradient must be laid out as its weight is.
    return lambda gradients: adamw(
        list(weights), [gradient.contiguous() for gradient in gradients], means, squares, [], steps, **settings
    )


def _shuffled(rows: Tensor, length: int) -> Tensor:
    passes = math.ceil(length / len(rows))
    return torch.cat([rows[torch.randperm(len(rows))] for _ in range(passes)])[:length]
