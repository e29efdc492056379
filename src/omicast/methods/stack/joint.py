"""One ridge regression on all layers, each with a penalty of its own. Its part in each layer is a member."""

from collections.abc import Mapping

import numpy as np

from omicast.arrays import Array
from omicast.cohort.outcome import Outcome
from omicast.methods.stack.members import PENALTIES, Member, centred_targets, likelihood_solutions, solved
from omicast.stats.ridge_paths import Ridges
from omicast.stats.variance_components import evidence

JOINT = "joint"


def fit_joint(layers: Mapping[str, Array], outcome: Outcome, donors: Array) -> dict[str, Member]:
    """A layer's prior variance is the share of the outcome that it accounts for, whatever its number of features."""
    spreads = {name: max(float(x.var(axis=0).sum()), 1e-9) ** 0.5 for name, x in layers.items()}
    shares = np.full(len(layers), 1e-6)
    if len(layers) > 1:
        shares += evidence(lambda rows: (x[rows] / spreads[name] for name, x in layers.items()), outcome, donors)
    sizes = [x.shape[1] for x in layers.values()]
    scales = np.repeat(np.sqrt(shares / shares.sum()) / list(spreads.values()), sizes).astype(np.float32)
    x, targets = np.hstack(list(layers.values())), centred_targets(outcome, donors)
    x *= scales
    ridges = Ridges.of(x, targets)
    is_number = outcome.kind == "number"
    solutions = ridges.least_squares(targets, PENALTIES) if is_number else likelihood_solutions(ridges, outcome, donors)
    members = {}
    for name, own in zip(layers, np.split(np.arange(len(scales)), np.cumsum(sizes)[:-1]), strict=True):
        weights = solutions[:, own]
        part = np.concatenate([weights, (-ridges.centre[own] @ weights)[:, None]], axis=1)
        members[name] = solved(np.arange(len(own)), part, scales[own])
    return members
