"""Estimators for right-censored times. Ties are handled as by Breslow."""

from dataclasses import dataclass

import numpy as np

from omicast.arrays import Array


@dataclass(frozen=True)
class RiskSets:
    """Who is at risk, and who has the event, at each distinct time."""

    times: Array
    position: Array
    """Per sample, the index of its time."""
    weights: Array
    events: Array
    deaths: Array
    """Per time, the weight of its events."""

    @classmethod
    def of(cls, times: Array, events: Array, weights: Array) -> RiskSets:
        distinct, position = np.unique(times, return_inverse=True)
        return cls(distinct, position, weights, events, np.bincount(position, weights * events))

    def at_risk(self, relative_risk: Array | float = 1.0) -> Array:
        return np.bincount(self.position, self.weights * relative_risk)[::-1].cumsum()[::-1]

    def kaplan_meier(self) -> Array:
        """Survival just after each time."""
        return np.cumprod(1 - self.deaths / self.at_risk()).clip(0, 1)

    def censoring_survival(self) -> Array:
        """The chance of still being followed just after each time. At a tie, events come first."""
        censored = np.bincount(self.position, self.weights * ~self.events)
        return np.cumprod(1 - censored / np.maximum(self.at_risk() - self.deaths, 1e-12)).clip(0, 1)

    def cumulative_hazard(self, relative_risk: Array | float = 1.0) -> Array:
        """Breslow's baseline, which is Nelson-Aalen's estimate when all risks are equal."""
        return np.cumsum(self.deaths / self.at_risk(relative_risk))

    def log_rank_scores(self) -> Array:
        """Observed less expected events per sample. A group's sum is the log-rank numerator."""
        return self.events - self.cumulative_hazard()[self.position]

    def cox_loss(self, log_risk: Array) -> tuple[float, Array]:
        """The negative log partial likelihood, and its gradient in each sample's log risk."""
        log_risk = np.maximum(log_risk - log_risk.max(), -300)
        risk = np.exp(log_risk)
        observed = self.weights * self.events
        loss = self.deaths @ np.log(self.at_risk(risk)) - observed @ log_risk
        return float(loss), self.weights * risk * self.cumulative_hazard(risk)[self.position] - observed


def step_values(times: Array, curves: Array, at: Array) -> Array:
    """Survival curves, which start at 1 and step at `times` along their last axis, read at other times."""
    start = np.ones((*curves.shape[:-1], 1))
    return np.concatenate([start, curves], axis=-1)[..., np.searchsorted(times, at, side="right")]


def curve_points(sets: RiskSets, most: int = 200) -> Array:
    """The positions of the event times at which a model keeps its curves, evenly thinned."""
    steps = np.flatnonzero(sets.deaths > 0)
    return steps[np.linspace(0, len(steps) - 1, min(len(steps), most)).round().astype(np.int64)]
