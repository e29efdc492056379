"""Ridge-penalised linear, logistic and Cox regression, with the penalty chosen by inner cross-validation."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.stats.calibration import calibrate
from omicast.stats.folds import tuning_folds
from omicast.stats.losses import loss_of, regression_targets
from omicast.stats.ridge_paths import MAX_EXACT, Ridges, least_squares_path, likelihood_path, principal_coordinates
from omicast.steps.scoring_learner import ScoringLearner

PENALTIES = np.logspace(2.5, -4, 14)
"""In units of the number of features, strongest first."""
INNER_FOLDS = 5
FITS = {"class": ("least_squares", "likelihood"), "number": ("least_squares",), "survival": ("likelihood",)}


class Trial(NamedTuple):
    error: float
    fit: str
    penalty: float
    unseen: Array


@dataclass(kw_only=True)
class Ridge(ScoringLearner):
    """Expects standardised features.

    Classes are fitted both by logistic regression and by least squares on their indicators, which is
    discriminant analysis and the better of the two where features are near normal. The inner folds choose.
    """

    name = "ridge"
    fit_: str = ""
    penalty_: float = 0.0
    weights_: Array = field(default_factory=lambda: np.empty(0))
    intercepts_: Array = field(default_factory=lambda: np.empty(0))

    def learn(self, x: Array, outcome: Outcome, donors: Array) -> Array:
        is_large = min(x.shape) > MAX_EXACT
        rotated, unrotate = (x, np.asarray) if is_large else principal_coordinates(x.astype(np.float64))
        folds = tuning_folds(donors, outcome, INNER_FOLDS, self.seed)
        penalties = PENALTIES * max(x.shape[1], 1)

        def path(fit: str, rows: Array, penalties: Array) -> Iterator[Array]:
            own = outcome.take(rows)
            targets, loss = regression_targets(own, donors[rows]), loss_of(own, donors[rows])
            if fit == "least_squares":
                return least_squares_path(rotated[rows], targets, penalties)
            if is_large:
                return iter(Ridges.of(x[rows], targets).likelihood(loss, targets.shape[1], penalties))
            return likelihood_path(rotated[rows], loss, targets.shape[1], penalties)

        def best_trial(fit: str) -> Trial:
            paths, trials = [path(fit, train, penalties) for train, _ in folds], list[Trial]()
            for penalty in penalties:
                unseen = np.full((len(x), max(len(outcome.classes), 1)), np.nan if folds else 0.0)
                for (_, test), solution in zip(folds, map(next, paths), strict=True):
                    unseen[test] = rotated[test] @ solution[:-1] + solution[-1]
                trials.append(
                    Trial(compute_validation_error(unseen, outcome, donors, folds), fit, float(penalty), unseen)
                )
                best = min(trials, key=lambda trial: trial.error)
                # The strongest penalties all give much the same model, so only a clear rise ends the search.
                if len(trials) > 2 and all(trial.error > 1.02 * best.error for trial in trials[-2:]):
                    break
            return best

        _, self.fit_, self.penalty_, unseen = min(map(best_trial, FITS[outcome.kind]), key=lambda trial: trial.error)
        solution = next(path(self.fit_, np.arange(len(x)), np.array([self.penalty_])))
        self.weights_, self.intercepts_ = unrotate(solution[:-1]), solution[-1]
        return unseen

    def scores(self, x: Array) -> Array:
        return x.astype(np.float64) @ self.weights_ + self.intercepts_

    def importance(self, data: Data, outcome: Outcome) -> Array:
        return np.abs(self.weights_).max(axis=1) * (self.slope_ if self.kind_ == "class" else 1)


def compute_validation_error(unseen: Array, outcome: Outcome, donors: Array, folds: list[tuple[Array, Array]]) -> float:
    if outcome.kind == "class":
        judged = ~np.isnan(unseen[:, 0])
        return calibrate(unseen[judged], outcome.one_hot[judged]).loss
    return sum(loss_of(outcome.take(test), donors[test])(unseen[test])[0] for _, test in folds)
