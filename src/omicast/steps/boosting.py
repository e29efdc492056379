"""Gradient-boosted trees, with depth and rounds chosen by inner cross-validation."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xgboost

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.stats.association import squared_correlation, strongest
from omicast.stats.folds import donor_weights, inner_folds
from omicast.stats.losses import loss_of, regression_targets
from omicast.steps.scoring_learner import ScoringLearner

INNER_FOLDS = 3
STRIDE = 10
PATIENCE = 3


@dataclass(kw_only=True)
class Boosting(ScoringLearner):
    """XGBoost on the `features` features that correlate most with the outcome, screened anew in each inner fold."""

    name = "boosting"
    keeps = "split points, which are the values of single training samples"
    features: int = 1000
    rounds: int = 500
    rate: float = 0.1
    depths: tuple[int, ...] = (2, 4)
    columns_: Array = field(default_factory=lambda: np.empty(0))
    booster_: Array = field(default_factory=lambda: np.empty(0))
    """The bytes of XGBoost's JSON model, a format that its later releases go on reading."""

    def learn(self, x: Array, outcome: Outcome, donors: Array) -> Array:
        folds = []
        for train, test in inner_folds(donors, outcome.strata, INNER_FOLDS, self.seed):
            columns, training = self._screened(x[train], outcome.take(train), donors[train])
            loss = loss_of(outcome.take(test), donors[test])
            folds.append((training, xgboost.DMatrix(x[np.ix_(test, columns)]), test, loss))
        lowest, chosen = np.inf, (self.depths[0], min(STRIDE, self.rounds))
        unseen = np.zeros((len(x), max(len(outcome.classes), 1)))
        for depth in self.depths:
            boosters = [xgboost.Booster(self._settings(outcome, depth), fold[:2]) for fold in folds]
            errors: list[float] = []
            for done in range(0, self.rounds, STRIDE):
                round_count = min(done + STRIDE, self.rounds)
                scores, error = np.zeros_like(unseen), 0.0
                for booster, (training, validation, test, loss) in zip(boosters, folds, strict=True):
                    for round_ in range(done, round_count):
                        booster.update(training, round_)
                    scores[test] = _margins(booster, validation)
                    error += loss(scores[test])[0]
                errors.append(error)
                if error < lowest:
                    lowest, chosen, unseen = error, (depth, round_count), scores
                if len(errors) - np.argmin(errors) > PATIENCE:
                    break
        self.columns_, training = self._screened(x, outcome, donors)
        booster = xgboost.train(self._settings(outcome, chosen[0]), training, chosen[1])
        self.booster_ = np.frombuffer(booster.save_raw("json"), np.uint8)
        return unseen

    def _screened(self, x: Array, outcome: Outcome, donors: Array) -> tuple[Array, xgboost.DMatrix]:
        columns = strongest(squared_correlation(x, regression_targets(outcome, donors)), self.features)
        if outcome.kind != "survival":
            return columns, xgboost.DMatrix(x[:, columns], outcome.values)
        # XGBoost marks censoring by the sign, which a time of zero does not have; ranks serve as well.
        ranks = np.unique(outcome.values, return_inverse=True)[1] + 1
        signed = np.where(outcome.events, ranks, -ranks)
        return columns, xgboost.DMatrix(x[:, columns], signed, weight=donor_weights(donors))

    def _settings(self, outcome: Outcome, depth: int) -> dict[str, Any]:
        objectives: dict[str, dict[str, Any]] = {
            "class": {"objective": "multi:softprob", "num_class": len(outcome.classes)},
            "number": {"objective": "reg:squarederror"},
            "survival": {"objective": "survival:cox", "base_score": 1.0},
        }
        sampling = {"subsample": 0.7, "colsample_bytree": 0.3, "seed": self.seed, "seed_per_iteration": True}
        return objectives[outcome.kind] | sampling | {"max_depth": depth, "eta": self.rate, "max_bin": 32}

    def _booster(self) -> xgboost.Booster:
        return xgboost.Booster(model_file=bytearray(self.booster_))

    def scores(self, x: Array) -> Array:
        return _margins(self._booster(), xgboost.DMatrix(x[:, self.columns_]))

    def importance(self, data: Data, outcome: Outcome) -> Array:
        shares = np.full(data.matrix().shape[1], np.nan)
        for name, gain in self._booster().get_score(importance_type="total_gain").items():
            shares[self.columns_[int(name[1:])]] = gain
        return shares / max(np.nansum(shares), 1e-300)


def _margins(booster: xgboost.Booster, x: xgboost.DMatrix) -> Array:
    return booster.predict(x, output_margin=True).reshape(x.num_row(), -1)
