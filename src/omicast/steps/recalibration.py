"""Calibration for a learner whose features were chosen on its own training samples, and partly by luck.

Such features seem to predict in every inner fold of the learner, which is then too sure of new samples. So the whole
pipeline, selection included, is fitted again in folds, and calibrated on what it says of the samples left out.
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.errors import InputError
from omicast.stats.calibration import MIN_SLOPE
from omicast.stats.folds import inner_folds
from omicast.steps.base import Labelled, Learner, NestedLearner, Prediction, Transformer
from omicast.steps.joint import fit_pipelines, fit_transformers
from omicast.steps.pipeline import Pipeline, total_luck, transformed
from omicast.steps.scoring_learner import Calibrated

FOLDS = 3
HARMLESS_LUCK = 0.1
"""The share of an outcome's variance that features may seem to explain by luck before refits are worthwhile."""

type FittedLearners = dict[tuple[str, str], Learner]
"""By variant and outcome name."""


@dataclass(kw_only=True)
class Recalibrated(Calibrated):
    """Leaves the order of two samples' numbers, risks or chances of one of two classes as it was."""

    name = "recalibrated"
    learner: Learner

    def fit(self, data: Data, outcome: Outcome, tune_on: Labelled | None = None) -> Self:
        raise TypeError("Its learner comes fitted.")

    def calibrate(self, unseen: Array, outcome: Outcome, donors: Array) -> None:
        super().calibrate(unseen, outcome, donors)
        if outcome.kind == "number":
            self.centre_ = float(outcome.values.mean())
            claimed, observed = unseen[:, 0] - self.centre_, outcome.values - self.centre_
            self.slope_ = float(np.clip(claimed @ observed / (claimed @ claimed + 1e-300), MIN_SLOPE, 1))

    def predict(self, data: Data) -> Prediction:
        own = self.learner.predict(data)
        if self.kind_ == "number":
            return replace(own, values=self.centre_ + self.slope_ * (own.values - self.centre_))
        calibrated = self.from_scores(_scores(own, self.kind_))
        return calibrated if self.kind_ == "class" else replace(calibrated, values=own.values)

    def importance(self, data: Data, outcome: Outcome) -> Array:
        return self.learner.importance(data, outcome)

    def exhibits(self, data: Data) -> dict[str, Any]:
        return self.learner.exhibits(data)


def _scores(prediction: Prediction, kind: str) -> Array:
    """Logits, numbers or log hazards. Unlike risks, these have one scale in every fold."""
    if kind == "class":
        logs = np.log(prediction.values.clip(1e-30))
        return logs - logs.mean(axis=1, keepdims=True)
    if kind == "number":
        return prediction.values[:, None]
    midway = prediction.survival[:, [len(prediction.times) // 2]]
    return np.log(-np.log(midway.clip(1e-30, 1 - 1e-12)))


def fit_calibrated(
    pipeline: Pipeline, data: Data, outcomes: Sequence[Outcome], tune_on: Labelled | None, seed: int
) -> dict[str, Pipeline]:
    """As `fit_pipelines`, with each learner recalibrated if it needs that."""
    fitted = fit_calibrated_variants(pipeline.transformers, {"": pipeline.learner}, data, outcomes, tune_on, seed)
    return {outcome_name: Pipeline(pipeline.transformers, learner) for (_, outcome_name), learner in fitted.items()}


def fit_calibrated_variants(
    transformers: list[Transformer],
    learners: Mapping[str, Learner],
    data: Data,
    outcomes: Sequence[Outcome],
    tune_on: Labelled | None,
    seed: int,
) -> FittedLearners:
    """Fit `transformers` in place and each variant's learner after them, and recalibrate the learners that need it.

    The variants share each fit of the transformers, in the inner folds too. A variant's result does not depend on
    the other variants.
    """
    unfitted_transformers = copy.deepcopy(transformers)
    unfitted_learners = {variant: copy.deepcopy(one) for variant, one in learners.items() if one.trusts_selection}
    fitted, luck = _fit_variants(transformers, learners, data, outcomes, tune_on)
    if luck < HARMLESS_LUCK or not unfitted_learners:
        return fitted
    for step, fitted_step in zip(unfitted_transformers, transformers, strict=True):
        step.follow(fitted_step)
    outcome_by_name = {outcome.name: outcome for outcome in outcomes}
    out_of_fold: dict[tuple[str, str], list[tuple[Array, Array]]] = {}
    for train, test in inner_folds(data.donors, outcomes[0].strata, FOLDS, seed):
        inner_outcomes = [outcome.take(train) for outcome in outcomes]
        if not all(outcome.varies for outcome in inner_outcomes):
            continue
        inner_transformers, inner_learners = copy.deepcopy((unfitted_transformers, unfitted_learners))
        try:
            inner_fitted, _ = _fit_variants(inner_transformers, inner_learners, data.take(train), inner_outcomes, None)
        except InputError:
            continue
        test_data = transformed(inner_transformers, data.take(test))
        for (variant, outcome_name), learner in inner_fitted.items():
            outcome = outcome_by_name[outcome_name]
            if len(indices := np.flatnonzero(outcome.known[test])):
                scores = _scores(learner.predict(test_data.take(indices)), outcome.kind)
                out_of_fold.setdefault((variant, outcome_name), []).append((test[indices], scores))
    for (variant, outcome_name), parts in out_of_fold.items():
        rows, scores = map(np.concatenate, zip(*parts, strict=True))
        recalibrated = Recalibrated(learner=fitted[variant, outcome_name])
        recalibrated.calibrate(scores, outcome_by_name[outcome_name].take(rows), data.donors[rows])
        fitted[variant, outcome_name] = recalibrated
    return fitted


def _fit_variants(
    transformers: list[Transformer],
    learners: Mapping[str, Learner],
    data: Data,
    outcomes: Sequence[Outcome],
    tune_on: Labelled | None,
) -> tuple[FittedLearners, float]:
    """Return the fitted learners, and the `Pipeline.luck` of their transformers."""
    luck = 0.0
    if len(learners) > 1:
        if any(isinstance(learner, NestedLearner) for learner in learners.values()):
            raise TypeError(f"The variants {list(learners)} cannot share transformers: a NestedLearner refits them.")
        prepared = fit_transformers(transformers, data, outcomes)
        luck = total_luck(prepared) - total_luck(data)
        if tune_on is not None:
            tune_on = (transformed(transformers, tune_on[0]), tune_on[1])
        data = prepared
        transformers = []
    fitted: FittedLearners = {}
    for variant, learner in learners.items():
        pipeline = Pipeline(transformers, learner)
        for outcome_name, fitted_pipeline in fit_pipelines(pipeline, data, outcomes, tune_on).items():
            fitted[variant, outcome_name] = fitted_pipeline.learner
        luck += pipeline.luck
    return fitted, luck
