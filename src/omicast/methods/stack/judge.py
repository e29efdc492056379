"""Fits the few numbers that combine members, on their scores for samples that they did not see."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize, minimize_scalar

from omicast.arrays import Array
from omicast.cohort.outcome import Outcome
from omicast.stats.losses import loss_of

MAX_SLOPE = 12.0
MIXING_PENALTY = 5.0


class Judge:
    """An outcome's loss, as a function of scores about what is expected with no information.

    A number's scores are in `unit`s.
    """

    def __init__(self, outcome: Outcome, donors: Array) -> None:
        self.base, self.unit, self.kind, self.count = np.zeros(1), 1.0, outcome.kind, len(donors)
        if outcome.kind == "class":
            self.base = np.log(outcome.one_hot.mean(axis=0) + 1e-3)
        elif outcome.kind == "number":
            self.unit = max(float(outcome.values.std()), 1e-12)
            outcome = replace(outcome, values=outcome.values / self.unit)
            self.base += outcome.values.mean()
        self.loss = loss_of(outcome, donors)

    def best(self, candidates: Array) -> tuple[float, int, float]:
        """The lowest loss that one of these candidates reaches, which one, and at which slope."""
        results = []
        for index, scores in enumerate(candidates):
            spread = max(float(scores.std()), 1e-9)
            found = minimize_scalar(
                lambda slope, own=scores / spread: self.loss(self.base + slope * own)[0],
                bounds=(0, MAX_SLOPE),
                method="bounded",
                options={"xatol": 0.01},
            )
            results.append((float(found.fun), index, float(found.x) / spread * (spread > 1e-9)))
        return min(results)

    def precision(self, lowest: float) -> float:
        """What turns the loss into a likelihood. The noise of a number is known from the best member's loss."""
        return self.count / max(2 * lowest, 1e-6) if self.kind == "number" else 1.0

    def weigh(self, scores: Array, penalty: float, precision: float) -> tuple[Array, Array]:
        """Non-negative weights for calibrated members by samples by outputs, and offsets."""
        count = len(scores)
        flat = scores.reshape(count, self.count * len(self.base))
        penalties = np.append(np.full(count, penalty), np.full(len(self.base), 0.1))

        def objective(weights: Array) -> tuple[float, Array]:
            loss, gradient = self.loss((weights[:count] @ flat).reshape(self.count, -1) + self.base + weights[count:])
            gradient = np.append(flat @ gradient.ravel(), gradient.sum(axis=0))
            return precision * loss + penalties @ weights**2 / 2, precision * gradient + penalties * weights

        start = np.append(np.full(count, 1 / max(count, 1)), np.zeros(len(self.base)))
        bounds = [(0, None)] * count + [(None, None)] * len(self.base)
        weights = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds).x
        return weights[:count], self.base + weights[count:]

    def mixing(self, scores: Array) -> Array:
        """A matrix near the identity by which to multiply the scores of three or more classes.

        With one slope for all, a class that lies between two others is seldom predicted.
        """
        count = scores.shape[1]
        centring = np.eye(count) - 1 / count
        contrasts = (scores - scores.mean(axis=0)) @ centring
        spread = max(float(contrasts.std()), 1e-6)
        design = np.column_stack([contrasts / spread, np.ones(len(scores))])

        def objective(flat: Array) -> tuple[float, Array]:
            loss, gradient = self.loss(scores + design @ flat.reshape(-1, count))
            shrinkage = MIXING_PENALTY * flat
            return loss + float(shrinkage @ flat) / 2, (design.T @ gradient).ravel() + shrinkage

        found = minimize(objective, np.zeros(count * (count + 1)), jac=True, method="L-BFGS-B").x
        return np.eye(count) + centring @ found.reshape(-1, count)[:-1] / spread
