"""The scikit-learn classifiers that the papers compare themselves with. They are scored, never saved."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from omicast.arrays import Array, at_random
from omicast.cohort.outcome import Outcome
from omicast.stats.calibration import calibrate
from omicast.stats.folds import inner_folds
from omicast.steps.scoring_learner import ScoringLearner


@dataclass(kw_only=True)
class TunedClassifier(ScoringLearner):
    """Picks a candidate by inner cross-validation."""

    most_samples: ClassVar[int] = 10_000
    """A candidate learns from a random part of a larger cohort."""
    estimator_: Any = None
    classes_: int = 0

    @abstractmethod
    def candidates(self, samples: int) -> list[Any]: ...

    @abstractmethod
    def decide(self, estimator: Any, x: Array) -> Array:
        """A column of scores for each class that the estimator has seen."""

    def _all_classes(self, estimator: Any, x: Array) -> Array:
        decisions = self.decide(estimator, x)
        scores = np.repeat(decisions.min(axis=1, keepdims=True), self.classes_, axis=1)
        scores[:, estimator.classes_] = decisions
        return scores

    def _fitted(self, candidate: Any, x: Array, codes: Array) -> Any:
        return clone(candidate).fit(at_random(x, self.most_samples), at_random(codes, self.most_samples))

    def learn(self, x: Array, outcome: Outcome, donors: Array) -> Array:
        self.classes_, codes = len(outcome.classes), outcome.codes
        folds = [fold for fold in inner_folds(donors, codes, 5, self.seed) if np.ptp(codes[fold[0]])]
        trials = []
        for candidate in self.candidates(min((len(train) for train, _ in folds), default=len(x))):
            scores = np.zeros((len(x), self.classes_))
            for train, test in folds:
                scores[test] = self._all_classes(self._fitted(candidate, x[train], codes[train]), x[test])
            trials.append((calibrate(scores, outcome.one_hot).loss, candidate, scores))
        _, best, scores = min(trials, key=lambda trial: trial[0])
        self.estimator_ = self._fitted(best, x, codes)
        return scores

    def scores(self, x: Array) -> Array:
        return self._all_classes(self.estimator_, x)


class NearestNeighbours(TunedClassifier):
    def candidates(self, samples: int) -> list[Any]:
        return [KNeighborsClassifier(min(count, samples)) for count in (5, 11, 25)]

    def decide(self, estimator: Any, x: Array) -> Array:
        return estimator.predict_proba(x)


class SupportVectors(TunedClassifier):
    most_samples = 2000

    def candidates(self, samples: int) -> list[Any]:
        return [SVC(C=cost) for cost in (0.3, 3.0, 30.0)]

    def decide(self, estimator: Any, x: Array) -> Array:
        decisions = estimator.decision_function(x)
        return np.column_stack([-decisions, decisions]) / 2 if decisions.ndim == 1 else decisions
