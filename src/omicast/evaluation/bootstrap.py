"""Intervals from resampling donors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np

from omicast.arrays import Array
from omicast.cohort.outcome import Outcome
from omicast.evaluation.metrics import weighted_metrics
from omicast.evaluation.predictions import Predictions
from omicast.stats.heterogeneity import compute_interval_factor
from omicast.threads import blocks

DRAWS = 2000
MAX_WEIGHTS = 4_000_000
SHARED_FOLDS = 2**0.5
"""Where a test sample of one split trains another, each pair of samples enters the score twice, once from each side.
With no signal that doubles the variance, and resampling predictions cannot see it."""


@dataclass(frozen=True)
class Estimate:
    value: float
    draws: Array
    """NaN where a draw does not define the metric."""
    widen: float = 1.0
    """The factor by which the draws understate the standard error."""
    ceiling: float = np.inf
    """The lower limit of even a perfect score on these donors."""
    jackknife_values: Array = field(default_factory=lambda: np.empty(0))
    """The value without each left-out study; empty unless the folds are studies."""
    limits: tuple[float, float] = (-np.inf, np.inf)
    """The range of the metric."""

    @property
    def interval(self) -> tuple[float, float]:
        tail = NormalDist().cdf(self.widen * NormalDist().inv_cdf(0.025))
        bounds = np.nanquantile(self.draws, [tail, 1 - tail])
        if len(self.jackknife_values):
            factor = compute_interval_factor(self.jackknife_values, float(np.nanvar(self.draws)))
            bounds = (self.value + factor * (bounds - self.value)).clip(*self.limits)
        return min(float(bounds[0]), self.ceiling), float(bounds[1])


def get_metric_limits(metric: str) -> tuple[float, float]:
    if metric in ("rmse", "mae", "medae", "ibs"):
        return 0.0, np.inf
    return {"r2": (-np.inf, 1.0), "mcc": (-1.0, 1.0), "kappa": (-1.0, 1.0), "brier": (0.0, 2.0)}.get(metric, (0.0, 1.0))


def widening(predictions: Predictions) -> float:
    return SHARED_FOLDS if np.ptp(predictions.folds) or np.ptp(predictions.repeats) else 1.0


def estimates(
    predictions: Predictions,
    donors: Array,
    seed: int,
    draws: int = DRAWS,
    strata: Array | None = None,
    *,
    folds_are_studies: bool = False,
) -> dict[str, Estimate]:
    """The metrics that these predictions define.

    The draws depend only on the seed and on which donors are scored, so two methods' draws are paired.
    A donor has one weight in all repeats: repeating a validation brings no new donors. With `strata`, a value per
    scored row, each stratum keeps its number of donors. With `folds_are_studies`, intervals also allow for the
    variance between folds.
    """
    predictions = predictions.known()
    if not len(predictions.rows):
        return {}
    scored, own = np.unique(donors[predictions.rows], return_inverse=True)
    stratum_of = np.zeros(len(scored), np.int64)
    stratum_of[own] = 0 if strata is None else strata
    rng, chunk = np.random.default_rng([seed, 2]), max(MAX_WEIGHTS // len(own), 1)
    resampled, widen = [], widening(predictions)
    for start in range(0, draws, chunk):
        counts = np.zeros((min(chunk, draws - start), len(scored)))
        for alike in (np.flatnonzero(stratum_of == stratum) for stratum in np.unique(stratum_of)):
            counts[:, alike] = rng.multinomial(len(alike), np.full(len(alike), 1 / len(alike)), len(counts))
        resampled.append(weighted_metrics(predictions, own, counts.take(own, axis=1)))
    ceilings = _ceilings(predictions.outcome, own)
    jackknife = _compute_fold_jackknife(predictions, own, chunk) if folds_are_studies else {}
    return {
        name: Estimate(
            float(value[0]),
            np.concatenate([part[name] for part in resampled]),
            widen,
            ceilings.get(name, np.inf),
            jackknife.get(name, np.empty(0)),
            get_metric_limits(name),
        )
        for name, value in weighted_metrics(predictions, own, np.ones((1, len(own)))).items()
        if np.isfinite(value[0])
    }


def _compute_fold_jackknife(predictions: Predictions, donors: Array, chunk_size: int) -> dict[str, Array]:
    """Return each metric without each fold in turn. A fold of one class has no AUC, and gets NaN."""
    folds = np.unique(predictions.folds)
    chunks = [
        weighted_metrics(predictions, donors, (predictions.folds != folds[block, None]).astype(np.float64))
        for block in blocks(len(folds), chunk_size)
    ]
    jackknife = {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
    if "auc" in jackknife:
        jackknife["auc"][[not predictions.outcome.take(predictions.folds == fold).varies for fold in folds]] = np.nan
    return jackknife


def _ceilings(outcome: Outcome, donors: Array) -> dict[str, float]:
    """Resampling a few samples without an error finds none, so the exact binomial limit stands in for it."""

    def unseen_errors(rows: Array) -> float:
        return float(1 - 0.025 ** (1 / max(len(np.unique(donors[rows])), 1)))

    if outcome.kind != "class":
        return {"c_index": 1 - unseen_errors(outcome.events) / 2}
    each = [unseen_errors(outcome.codes == code) for code in np.unique(outcome.codes)]
    # Metrics that are means over the classes, of which the smallest may hide the most errors.
    means = ("auc", "pr_auc", "balanced_accuracy", "f1", "f1_macro", "precision", "recall")
    errors = dict.fromkeys(means, max(each) / len(each)) | dict.fromkeys(("mcc", "kappa"), 2 * max(each) / len(each))
    errors |= dict.fromkeys(("accuracy", "f1_weighted", "specificity"), unseen_errors(outcome.known))
    if len(outcome.classes) == 2:
        errors |= {"recall": each[-1], "precision": each[-1], "specificity": each[0]}
    return {name: 1 - error for name, error in errors.items()}


def over_shuffles(shuffles: Sequence[dict[str, Estimate]]) -> dict[str, Estimate]:
    """The mean of the shuffles, with all their draws together, so that the interval spans their spread."""
    if len(shuffles) == 1:
        return shuffles[0]
    names = dict.fromkeys(name for shuffle in shuffles for name in shuffle)
    each = {name: [shuffle[name] for shuffle in shuffles if name in shuffle] for name in names}
    return {
        name: Estimate(float(np.mean([one.value for one in own])), np.concatenate([one.draws for one in own]))
        for name, own in each.items()
    }
