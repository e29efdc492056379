"""Every metric, for many weightings of the samples at once: a bootstrap draw is one row of weights.

A metric that the samples do not define, such as the AUC of one class, is NaN.
"""

from collections.abc import Iterable

import numpy as np

from omicast.arrays import Array
from omicast.evaluation.predictions import Predictions
from omicast.stats.folds import donor_weights
from omicast.stats.survival import RiskSets, step_values


def weighted_metrics(predictions: Predictions, donors: Array, weights: Array) -> dict[str, Array]:
    """`weights` is draws by rows of `predictions`, whose outcomes are all known."""
    with np.errstate(divide="ignore", invalid="ignore"):
        if predictions.outcome.kind == "class":
            return _of_calls(predictions, weights) | _of_probabilities(predictions, weights)
        if predictions.outcome.kind == "number":
            return _of_numbers(predictions, weights)
        return _of_survival(predictions, donors, weights)


def _of_calls(predictions: Predictions, weights: Array) -> dict[str, Array]:
    truth = predictions.outcome.one_hot
    calls = np.eye(truth.shape[1])[predictions.values.argmax(axis=1)]
    total = weights.sum(axis=1, keepdims=True)
    actual, called, right = (weights @ counts / total for counts in (truth, calls, truth * calls))
    accuracy, by_luck = right.sum(axis=1), (actual * called).sum(axis=1)
    spread = np.sqrt((1 - np.square(actual).sum(axis=1)) * (1 - np.square(called).sum(axis=1)))
    several = np.where((actual > 0).sum(axis=1) > 1, 1, np.nan)
    recall, f1 = right / actual, 2 * right / (actual + called)
    per_class = {
        "f1": f1,
        "precision": np.where(called > 0, right / called, np.where(actual > 0, 0, np.nan)),
        "recall": recall,
        "specificity": np.where(actual < 1 - 1e-12, (1 - actual - called + right) / (1 - actual), np.nan),
    }
    return {
        "accuracy": accuracy,
        "balanced_accuracy": _mean_of_defined(recall) * several,
        "f1_macro": _mean_of_defined(f1),
        "f1_weighted": np.nansum(f1 * actual, axis=1),
        **{name: v[:, 1] if truth.shape[1] == 2 else _mean_of_defined(v) for name, v in per_class.items()},
        "mcc": np.where(spread > 1e-7, (accuracy - by_luck) / spread, 0) * several,
        "kappa": (accuracy - by_luck) / (1 - by_luck) * several,
    }


def _of_probabilities(predictions: Predictions, weights: Array) -> dict[str, Array]:
    truth, values = predictions.outcome.one_hot, predictions.values
    if truth.shape[1] == 2:
        truth, values = truth[:, 1:], values[:, 1:]
    folds = list(predictions.fold_rows())
    aucs, precisions = [], []
    for case, score in zip(truth.T, values.T, strict=True):
        aucs.append(_share_of_pairs(_ordered_pairs(case[rows], score[rows], weights[:, rows]) for rows in folds))
        cases, controls = _by_score(case, score, weights)
        precision = np.nan_to_num(cases.cumsum(axis=1) / (cases + controls).cumsum(axis=1))
        precisions.append(np.where(controls.any(axis=1), (cases * precision).sum(axis=1) / cases.sum(axis=1), np.nan))
    return {
        "auc": _mean_of_defined(np.column_stack(aucs)),
        "pr_auc": _mean_of_defined(np.column_stack(precisions)),
        "brier": _mean(np.square(values - truth).sum(axis=1), weights),
    }


def _by_score(case: Array, score: Array, weights: Array) -> tuple[Array, Array]:
    """The weight of cases and of controls at each distinct score, highest first."""
    order = np.argsort(-score)
    starts = np.flatnonzero(np.diff(score[order], prepend=np.inf))
    ordered = weights.take(order, axis=1)
    cases = ordered * case[order]
    return np.add.reduceat(cases, starts, axis=1), np.add.reduceat(ordered - cases, starts, axis=1)


def _ordered_pairs(case: Array, score: Array, weights: Array) -> tuple[Array, Array]:
    cases, controls = _by_score(case, score, weights)
    return (controls * (cases.cumsum(axis=1) - cases / 2)).sum(axis=1), cases.sum(axis=1) * controls.sum(axis=1)


def _share_of_pairs(counts: Iterable[tuple[Array, Array]]) -> Array:
    """Rightly ordered over comparable pairs, summed over folds. Scores of two folds are never compared."""
    counts = list(counts)
    return np.divide(sum(ordered for ordered, _ in counts), sum(comparable for _, comparable in counts))


def _of_numbers(predictions: Predictions, weights: Array) -> dict[str, Array]:
    observed = predictions.outcome.values
    errors, centred = np.abs(predictions.values - observed), observed - observed.mean()
    squared = _mean(np.square(errors), weights)
    variance = _mean(np.square(centred), weights) - np.square(_mean(centred, weights))
    order = np.argsort(errors)
    running = weights.take(order, axis=1).cumsum(axis=1)
    lower, upper = (
        (running >= running[:, -1:] / 2).argmax(axis=1),
        (running > running[:, -1:] / 2).argmax(axis=1),
    )
    return {
        "r2": np.where(variance > 1e-9 * centred.var(), 1 - squared / variance, np.nan),
        "rmse": np.sqrt(squared),
        "mae": _mean(errors, weights),
        "medae": (errors[order][lower] + errors[order][upper]) / 2,
    }


def _of_survival(predictions: Predictions, donors: Array, weights: Array) -> dict[str, Array]:
    times, events, risks = predictions.outcome.values, predictions.outcome.events, predictions.values
    once = donor_weights(donors * (predictions.repeats.max() + 1) + predictions.repeats)
    weights = weights * once

    c_index = _share_of_pairs(
        _concordant_pairs(times[rows], events[rows], risks[rows], weights[:, rows]) for rows in predictions.fold_rows()
    )
    # Graf's Brier score: those whose state at a time is known stand in for the censored.
    sets, grid, curves = RiskSets.of(times, events, once), predictions.grid, predictions.curves
    followed = sets.censoring_survival()
    at_event, at_grid = (
        np.where(g > 0, 1 / g, 0) for g in (followed[sets.position], step_values(sets.times, followed, grid))
    )
    brier = np.where(
        times[:, None] > grid,
        np.square(1 - curves) * at_grid,
        np.square(curves) * (events * at_event)[:, None],
    )
    integrated = np.trapezoid(brier, grid) / np.ptp(grid) if len(grid) > 1 else brier[:, 0]
    return {"c_index": c_index, "ibs": _mean(integrated, weights)}


def _concordant_pairs(times: Array, events: Array, risks: Array, weights: Array) -> tuple[Array, Array]:
    """Harrell's pairs. With the longest times first, those who outlast an event are a prefix of the samples.

    Each binary digit of its length stands for one block, in which a running sum by risk gives the lower risks.
    """
    order, count = np.lexsort((events, -times)), len(times)
    places = (2 * np.unique(-times, return_inverse=True)[1] + events)[order]
    ranks, weights = np.unique(risks, return_inverse=True)[1][order], weights.T[order]
    outlasting = np.searchsorted(places, places) * events[order]
    ordered, comparable, running = *np.zeros((2, weights.shape[1])), np.zeros((count + 1, weights.shape[1]))
    for digit in range(count.bit_length()):
        own, keys = np.flatnonzero(outlasting >> digit & 1), (np.arange(count) >> digit) * count + ranks
        block, by_key = (outlasting[own] >> digit) - 1, np.argsort(keys)
        np.cumsum(weights[by_key], axis=0, out=running[1:])
        below, up_to = (np.searchsorted(keys[by_key], block * count + ranks[own], side) for side in ("left", "right"))
        start = running[block << digit]
        ordered += np.einsum("ij,ij->j", weights[own], (running[below] + running[up_to]) / 2 - start)
        comparable += np.einsum("ij,ij->j", weights[own], running[(block + 1) << digit] - start)
    return ordered, comparable


def _mean(values: Array, weights: Array) -> Array:
    return weights @ values / weights.sum(axis=1)


def _mean_of_defined(per_class: Array) -> Array:
    return np.nansum(per_class, axis=1) / (~np.isnan(per_class)).sum(axis=1)
