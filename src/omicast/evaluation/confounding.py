"""What the batch alone predicts, and whether a model knows more than that."""

from dataclasses import replace

import numpy as np

from omicast.cohort.outcome import Outcome
from omicast.cohort.samples import Samples
from omicast.evaluation.bootstrap import Estimate, estimates, widening
from omicast.evaluation.predictions import Predictions
from omicast.stats.folds import inner_folds
from omicast.stats.losses import regression_targets

BY_CHANCE = {"auc": 0.5, "c_index": 0.5, "r2": 0.0}
METRIC = {"class": "auc", "number": "r2", "survival": "c_index"}
FOLDS, DRAWS = 5, 1000


def several_batches(outcome: Outcome, samples: Samples) -> bool:
    return len(set(samples.batches[outcome.known].tolist()) - {""}) > 1


def clear_of_chance(estimate: Estimate | None, outcome: Outcome) -> bool:
    return estimate is not None and estimate.interval[0] > BY_CHANCE[METRIC[outcome.kind]]


def batch_alone(outcome: Outcome, samples: Samples, seed: int) -> Estimate | None:
    """The cross-validated score of giving each sample the mean outcome of its batch."""
    if not several_batches(outcome, samples):
        return None
    known = np.flatnonzero(outcome.known)
    own, donors, batches = outcome.take(known), samples.donors[known], samples.batches[known]
    targets, codes, fits = regression_targets(own, donors), np.unique(batches, return_inverse=True)[1], []
    for fold, (train, test) in enumerate(inner_folds(donors, own.strata, FOLDS, seed), 1):
        sums, sizes = np.zeros((codes.max() + 1, targets.shape[1])), np.zeros((codes.max() + 1, 1))
        np.add.at(sums, codes[train], targets[train])
        np.add.at(sizes, codes[train], 1)
        means = np.where(sizes > 0, sums / sizes.clip(1), targets[train].mean(axis=0))[codes[test]]
        curves = {"times": np.empty(0), "survival": np.empty((len(test), 0))}
        prediction = {"values": means if outcome.classes else means[:, 0]} | curves
        fits.append({"rows": known[test], "repeat": 1, "fold": fold, "prediction": prediction})
    return _estimate(Predictions.gather(outcome, fits), samples, seed) if fits else None


def confounding(outcome: Outcome, samples: Samples, seed: int) -> str:
    """A caution, where the batch alone predicts the outcome."""
    alone = batch_alone(outcome, samples, seed)
    if alone is None or not clear_of_chance(alone, outcome):
        return ""
    metric = {"class": "AUC", "number": "R²", "survival": "C-index"}[outcome.kind]
    return (
        f"'{outcome.name}' is confounded with batch, which alone predicts it with {metric} {alone.value:.2f}. "
        "A model may be recognising the batch rather than the biology, so trust only its score within batches."
    )


def within_batches(predictions: Predictions, samples: Samples, seed: int) -> Estimate | None:
    """A model's score when only samples of one batch are compared; None where no batch has two outcomes."""
    own = predictions.known()
    keys = np.column_stack([own.repeats, own.folds, np.unique(samples.batches[own.rows], return_inverse=True)[1]])
    groups = np.unique(keys, axis=0, return_inverse=True)[1]
    if own.outcome.kind == "number":
        observed, predicted = (
            values - (np.bincount(groups, values) / np.bincount(groups))[groups]
            for values in (own.outcome.values, own.values)
        )
        own = replace(own, outcome=replace(own.outcome, values=observed), values=predicted)
    found = _estimate(replace(own, folds=groups), samples, seed)
    return found and replace(found, widen=widening(own))


def _estimate(predictions: Predictions, samples: Samples, seed: int) -> Estimate | None:
    return estimates(predictions, samples.donors, seed, DRAWS).get(METRIC[predictions.outcome.kind])
