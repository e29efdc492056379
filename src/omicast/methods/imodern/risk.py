"""From a classifier's probabilities of the groups to a patient's group, risk and survival curve."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.methods.imodern.groups import MEMBERS, OUT_OF_FOLD, relative_hazards
from omicast.methods.imodern.naming import NO_GROUP, group_names, one_per_donor
from omicast.stats.cox import cox_model
from omicast.stats.losses import risk_sets
from omicast.stats.survival import curve_points, step_values
from omicast.steps.base import EVENT_TIMES, Labelled, Learner, Prediction

MIN_RISK_WEIGHT = 0.01
"""Positive, so that the risk keeps the order of patients when the out-of-fold weight is 0."""


@dataclass
class GroupRisk(Learner):
    """A patient's risk and curve are those of the groups in training, weighted by the classifier's output.

    The groups were built to differ in training, so their curves and hazards are shrunk towards the cohort's by an
    out-of-fold weight. A patient with no signature to go by gets no group, and the training cohort's average.
    """

    name = "group_risk"
    any_layer = True
    classifier: Learner
    only: str = ""
    """The one layer to predict from; all of them if empty."""
    shares_: Array = field(default_factory=lambda: np.empty(0))
    hazards_: Array = field(default_factory=lambda: np.empty(0))
    times_: Array = field(default_factory=lambda: np.empty(0))
    curves_: Array = field(default_factory=lambda: np.empty(0))

    def fit(self, data: Data, outcome: Outcome, tune_on: Labelled | None = None) -> Self:
        rows, members = one_per_donor(data.donors, outcome.known), data.derived[MEMBERS]
        self.shares_ = members[rows].mean(axis=0)
        everyone = risk_sets(outcome, data.donors)
        self.times_, curves = everyone.times[curve_points(everyone)], []
        for own in members.T > 0:
            sets = risk_sets(outcome.take(own), data.donors[own]) if own.any() else everyone
            curves.append(step_values(sets.times, sets.kaplan_meier(), self.times_))
        cohort_curve = step_values(everyone.times, everyone.kaplan_meier(), self.times_)
        weight = _estimate_group_weight(data.derived[OUT_OF_FOLD], outcome)
        self.curves_ = weight * np.array(curves) + (1 - weight) * cohort_curve
        # Linear in the hazards, as the risk is, so the order of patients does not depend on the weight.
        training_hazards = relative_hazards(outcome.take(rows), members[rows])
        self.hazards_ = 1 + max(weight, MIN_RISK_WEIGHT) * (training_hazards - 1)
        data = _seen(data, self.only)
        if data.layers:
            self.classifier.fit(data, self._groups(data))
        return self

    def list_retained_values(self) -> list[str]:
        descriptions = super().list_retained_values()
        if len(self.times_):
            descriptions.append(EVENT_TIMES)
        return descriptions

    def _groups(self, data: Data) -> Outcome:
        codes, names = data.derived[MEMBERS].argmax(axis=1), group_names(len(self.shares_))
        return Outcome("group", "class", codes.astype(np.float64), np.zeros(len(data), bool), names)

    def predict(self, data: Data) -> Prediction:
        data, clusters = _seen(data, self.only), self._groups(data)
        layers = sum((layer.present for layer in data.layers.values()), np.zeros(len(data), np.int64))
        shares, names, judged = np.tile(self.shares_, (len(data), 1)), np.array(clusters.classes), layers > 0
        if judged.any():
            shares[judged] = self.classifier.predict(data).values[judged]
        columns = {
            "group": np.where(judged, names[shares.argmax(axis=1)], NO_GROUP),
            "groups": np.full(len(data), len(names)),
            "p_group": np.where(judged, shares.max(axis=1), np.nan),
            "p_high": np.where(judged, shares[:, -1], np.nan),
            "layers": layers,
            "cluster": names[clusters.codes],
        }
        curves = np.minimum.accumulate(shares @ self.curves_, axis=1).clip(0, 1)
        return Prediction((shares * self.hazards_).sum(axis=1), self.times_, curves, columns)

    def importance(self, data: Data, outcome: Outcome) -> Array:
        return self.classifier.importance(data, self._groups(data)) if data.layers else np.empty(0)

    def exhibits(self, data: Data) -> dict[str, Any]:
        """What the model says of each sample when it is given one layer."""
        alone = {}
        for name in data.layers:
            others_hidden = {
                key: replace(layer, present=layer.present & (key == name)) for key, layer in data.layers.items()
            }
            alone[name] = vars(self.predict(replace(data, layers=others_hidden)))
        return {"alone": alone}


def _estimate_group_weight(out_of_fold: Array, outcome: Outcome) -> float:
    """Return the weight, from 0 to 1, of a group's own curve: the calibration slope of the out-of-fold hazards.

    The slope is itself shrunk by its standard error (positive-part James-Stein), so it is usually 0 on noise.
    """
    rows = np.flatnonzero(~np.isnan(out_of_fold[:, 0]))
    folds, log_hazards = out_of_fold[rows].T
    has_groups = any(np.ptp(log_hazards[folds == fold]) > 0 for fold in np.unique(folds))
    if not has_groups:
        return 0.0
    model = cox_model(log_hazards[:, None], outcome.values[rows], outcome.events[rows], folds)
    slope = float(model.beta[0])
    standard_error = float(model.se[0])
    if slope <= standard_error:
        return 0.0
    return min(slope - standard_error**2 / slope, 1.0)


def _seen(data: Data, only: str) -> Data:
    return replace(data, layers={name: layer for name, layer in data.layers.items() if only in ("", name)})
