"""What the baselines share: each gives scores, which become probabilities, numbers or survival curves."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.stats.calibration import calibrate
from omicast.stats.losses import risk_sets, softmax
from omicast.stats.survival import curve_points
from omicast.steps.base import EVENT_TIMES, Labelled, Learner, Prediction


@dataclass(kw_only=True)
class Calibrated(Learner):
    """Probabilities and curves are calibrated on scores from models that did not see the sample."""

    seed: int = 0
    kind_: str = ""
    slope_: float = 0.0
    offsets_: Array = field(default_factory=lambda: np.empty(0))
    centre_: float = 0.0
    bounds_: tuple[float, float] = (0.0, 0.0)
    """A number is predicted within a quarter of the training range beyond its ends."""
    times_: Array = field(default_factory=lambda: np.empty(0))
    hazard_: Array = field(default_factory=lambda: np.empty(0))

    def calibrate(self, unseen: Array, outcome: Outcome, donors: Array) -> None:
        self.kind_ = outcome.kind
        if outcome.kind == "class":
            self.slope_, self.offsets_, _ = calibrate(unseen, outcome.one_hot)
        elif outcome.kind == "survival":
            self._fit_curves(unseen[:, 0], outcome, donors)
        else:
            margin = np.ptp(outcome.values) / 4
            self.bounds_ = outcome.values.min() - margin, outcome.values.max() + margin

    def _fit_curves(self, risks: Array, outcome: Outcome, donors: Array) -> None:
        """A Cox model of the unseen risks. Risks on training samples would make the curves too sure."""
        sets = risk_sets(outcome, donors)
        self.centre_ = float(risks.mean())
        slopes = np.linspace(0, 3, 61) / max(risks.std(), 1e-12)
        losses = [sets.cox_loss(slope * (risks - self.centre_))[0] for slope in slopes]
        self.slope_ = float(slopes[np.argmin(losses)]) if risks.std() > 1e-12 else 0.0
        points = curve_points(sets)
        self.times_ = sets.times[points]
        self.hazard_ = sets.cumulative_hazard(self._relative(risks))[points]

    def list_retained_values(self) -> list[str]:
        descriptions = super().list_retained_values()
        if len(self.times_):
            descriptions.append(EVENT_TIMES)
        if self.kind_ == "number":
            descriptions.append("the minimum and maximum training outcome, recoverable from the prediction bounds")
        return descriptions

    def _relative(self, risks: Array) -> Array:
        return np.exp((self.slope_ * (risks - self.centre_)).clip(-30, 30))

    def from_scores(self, scores: Array) -> Prediction:
        if self.kind_ == "class":
            return Prediction(softmax(self.slope_ * scores + self.offsets_))
        if self.kind_ == "number":
            return Prediction(scores[:, 0].clip(*self.bounds_))
        return Prediction(scores[:, 0], self.times_, np.exp(-self._relative(scores) * self.hazard_))


class ScoringLearner(Calibrated):
    trusts_selection = True

    @abstractmethod
    def learn(self, x: Array, outcome: Outcome, donors: Array) -> Array:
        """Tune and fit. Returns each training sample's scores from models that did not see it; NaN if it has none."""

    @abstractmethod
    def scores(self, x: Array) -> Array:
        """A column per class, or one column of numbers or risks."""

    def fit(self, data: Data, outcome: Outcome, tune_on: Labelled | None = None) -> Self:
        unseen = self.learn(data.matrix(), outcome, data.donors)
        judged = ~np.isnan(unseen[:, 0])
        self.calibrate(unseen[judged], outcome.take(judged), data.donors[judged])
        return self

    def predict(self, data: Data) -> Prediction:
        return self.from_scores(self.scores(data.matrix()).astype(np.float64))
