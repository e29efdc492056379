"""Prediction sets and intervals that hold the truth for a given share of new samples."""

from typing import NamedTuple

import numpy as np

from omicast.arrays import Array
from omicast.cohort.outcome import Outcome
from omicast.stats.folds import donor_weights
from omicast.stats.losses import risk_sets
from omicast.stats.survival import RiskSets, step_values
from omicast.steps.base import Prediction

SEPARATOR = " | "


class ClassCoverage(NamedTuple):
    sample_count: int
    coverage: float
    """The share of the class's samples whose set contains it."""


def threshold(unseen: Prediction, outcome: Outcome, donors: Array, coverage: float) -> float | Array:
    """Each class's minimum probability in a set, the half width of an interval, or the survival at a time bound."""
    if outcome.kind == "class":
        return _compute_class_thresholds(unseen.values, outcome, donors, coverage)
    if outcome.kind == "survival":
        at = np.searchsorted(unseen.times, outcome.values, side="right")
        spent = 1 - np.column_stack([np.ones(len(at)), unseen.survival])[np.arange(len(at)), at]
        # How much of their own curve people get through is censored as their times are.
        sets = RiskSets.of(spent, outcome.events, risk_sets(outcome, donors).weights)
        beyond = np.flatnonzero(sets.kaplan_meier() < coverage)
        return float(1 - sets.times[beyond[0] if len(beyond) else -1])
    errors = np.abs(unseen.values - outcome.values)
    share = min(coverage * (1 + 1 / len(np.unique(donors))), 1)
    return float(np.quantile(errors, share, method="inverted_cdf"))


def _compute_class_thresholds(probabilities: Array, outcome: Outcome, donors: Array, coverage: float) -> Array:
    """Class-conditional (Mondrian) conformal thresholds, in which each donor of a class has a total weight of 1.

    A class of n donors needs a weight of `(n + 1) * coverage` at or above its threshold. If that exceeds n, the
    threshold is 0 and the class is in every set.
    """
    thresholds = np.zeros(len(outcome.classes))
    for code in range(len(thresholds)):
        rows = np.flatnonzero(outcome.codes == code)
        rows = rows[np.argsort(-probabilities[rows, code], kind="stable")]
        required_weight = (len(np.unique(donors[rows])) + 1) * coverage
        index = np.searchsorted(np.cumsum(donor_weights(donors[rows])), required_weight - 1e-9)
        if index < len(rows):
            thresholds[code] = probabilities[rows[index], code]
    return thresholds


def columns(
    prediction: Prediction, kind: str, classes: Array, limit: float | Array, is_unlike: Array
) -> dict[str, Array]:
    """Return the columns of sets or intervals. A sample with `is_unlike` is never `sure`."""
    if kind == "number":
        return {"low": prediction.values - limit, "high": prediction.values + limit}
    if kind == "survival":
        # Where the curve never falls that far, the bound is the last time that training followed anyone to an event.
        steps = np.minimum((prediction.survival > limit).sum(axis=1), len(prediction.times) - 1)
        return {"low": np.append(prediction.times, 0.0)[steps]}
    inside = prediction.values >= limit
    # Models of omicast 0.1 and 0.2 have one scalar threshold, and their sets can be empty.
    if np.ndim(limit):
        # Otherwise a rare class, whose threshold is low, could be alone in a set while another is more probable.
        inside[np.arange(len(inside)), prediction.values.argmax(axis=1)] = True
    sets = np.array([SEPARATOR.join(classes[row]) for row in inside], np.str_)
    is_sure = (inside.sum(axis=1) == 1) & ~is_unlike
    return {"set": sets, "sure": is_sure.astype(np.int64)}


def compute_class_coverage(outcome: Outcome, sets: Array) -> dict[str, ClassCoverage]:
    """Return the coverage of the column `set` by class name, for each class that has samples in `outcome`."""
    is_covered = _mark_covered_samples(outcome, sets)
    return {
        name: ClassCoverage(int(is_member.sum()), float(is_covered[is_member].mean()))
        for code, name in enumerate(outcome.classes)
        if (is_member := outcome.codes == code).any()
    }


def _mark_covered_samples(outcome: Outcome, sets: Array) -> Array:
    delimited_classes = SEPARATOR + np.array(outcome.classes)[outcome.codes] + SEPARATOR
    return np.strings.find(SEPARATOR + sets + SEPARATOR, delimited_classes) >= 0


def covered(outcome: Outcome, given: dict[str, Array]) -> float:
    """The share of known outcomes that `columns` held; for survival, by Kaplan-Meier."""
    if outcome.kind == "class":
        return float(_mark_covered_samples(outcome, given["set"]).mean())
    if outcome.kind == "number":
        return float(np.mean((given["low"] <= outcome.values) & (outcome.values <= given["high"])))
    sets = RiskSets.of(outcome.values / np.maximum(given["low"], 1e-12), outcome.events, np.ones(len(outcome.values)))
    return float(step_values(sets.times, sets.kaplan_meier(), np.array([1 - 1e-9]))[0])
