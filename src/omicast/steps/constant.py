"""The model that knows nothing about a sample."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.stats.losses import risk_sets
from omicast.stats.survival import curve_points
from omicast.steps.base import EVENT_TIMES, Labelled, Learner, Prediction


@dataclass
class Constant(Learner):
    """Class shares, the mean, or the Kaplan-Meier curve."""

    name = "constant"
    value_: Array = field(default_factory=lambda: np.zeros(()))
    times_: Array = field(default_factory=lambda: np.empty(0))
    curve_: Array = field(default_factory=lambda: np.empty(0))

    def fit(self, data: Data, outcome: Outcome, tune_on: Labelled | None = None) -> Self:
        if outcome.kind == "survival":
            sets = risk_sets(outcome, data.donors)
            points = curve_points(sets)
            self.times_, self.curve_ = sets.times[points], sets.kaplan_meier()[points]
        else:
            self.value_ = np.asarray((outcome.one_hot if outcome.kind == "class" else outcome.values).mean(axis=0))
        return self

    def list_retained_values(self) -> list[str]:
        descriptions = super().list_retained_values()
        if len(self.times_):
            descriptions.append(EVENT_TIMES)
        return descriptions

    def predict(self, data: Data) -> Prediction:
        values = np.repeat(self.value_[None], len(data), axis=0)
        return Prediction(values, self.times_, np.tile(self.curve_, (len(data), 1)))
