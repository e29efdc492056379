"""One model for all of a cohort's outcomes. Each outcome gets a pipeline, and they all share its steps."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.stats.target_leakage import covariate_is_outcome, find_outcome_copies
from omicast.steps.base import Labelled, Learner, Prediction, Transformer
from omicast.steps.pipeline import Pipeline, total_luck


class JointTransformer(Transformer):
    @abstractmethod
    def fit_all(self, data: Data, outcomes: Sequence[Outcome]) -> Self:
        """Learn from training samples, any of whose outcomes may be unknown."""

    def fit(self, data: Data, outcome: Outcome) -> Self:
        return self.fit_all(data, [outcome])


class JointLearner(Learner, ABC):
    @abstractmethod
    def fit_all(self, data: Data, outcomes: Sequence[Outcome]) -> dict[str, Learner]:
        """Learn from training samples, any of whose outcomes may be unknown. Gives a learner per outcome modelled."""

    def fit(self, data: Data, outcome: Outcome, tune_on: Labelled | None = None) -> Self:
        self.fit_all(data, [outcome])
        return self

    @abstractmethod
    def predict(self, data: Data, outcome: str = "") -> Prediction:
        """Of the named outcome, else of the first."""


@dataclass
class Head(Learner):
    """What a fitted joint learner says about one outcome."""

    name = "head"
    outcome: str
    shared: JointLearner

    def fit(self, data: Data, outcome: Outcome, tune_on: Labelled | None = None) -> Self:
        raise TypeError("A head is fitted with the others, by its joint learner.")

    def predict(self, data: Data) -> Prediction:
        return self.shared.predict(data, self.outcome)

    def importance(self, data: Data, outcome: Outcome) -> Array:
        return self.shared.importance(data, outcome)

    def exhibits(self, data: Data) -> dict[str, Any]:
        return self.shared.exhibits(data)


@dataclass
class WithoutOutcomes(JointTransformer):
    """Drop the features and covariates that copy any outcome. The steps after it each look at one outcome only."""

    name = "without_outcomes"
    features_: dict[str, Array] = field(default_factory=dict)
    covariates_: list[str] = field(default_factory=list)

    def fit_all(self, data: Data, outcomes: Sequence[Outcome]) -> Self:
        for name, layer in data.layers.items():
            copies = [find_outcome_copies(layer, outcome) for outcome in outcomes]
            if (found := np.any(copies, axis=0)).any():
                self.features_[name] = layer.features[found]
        for name, values in data.covariates.items():
            if any(covariate_is_outcome(name, values, outcome) for outcome in outcomes):
                self.covariates_.append(name)
        return self

    def transform(self, data: Data) -> Data:
        layers = {
            name: layer.keep(np.flatnonzero(~np.isin(layer.features, self.features_[name])))
            for name, layer in data.layers.items()
            if name in self.features_
        }
        covariates = {name: values for name, values in data.covariates.items() if name not in self.covariates_}
        return replace(data, layers=data.layers | layers, covariates=covariates)


def fit_transformers(steps: Sequence[Transformer], data: Data, outcomes: Sequence[Outcome]) -> Data:
    """A step that knows of one outcome only is given the first."""
    for step in steps:
        if isinstance(step, JointTransformer):
            data = step.fit_all(data, outcomes).transform(data)
        else:
            data = step.fit_transform(data, outcomes[0])
    return data


def fit_pipelines(
    pipeline: Pipeline, data: Data, outcomes: Sequence[Outcome], tune_on: Labelled | None = None
) -> dict[str, Pipeline]:
    """Fit an ordinary pipeline to its one outcome, or a joint one to all of them."""
    if not isinstance(pipeline.learner, JointLearner):
        (outcome,) = outcomes
        return {outcome.name: pipeline.fit(data, outcome, tune_on)}
    prepared = fit_transformers(pipeline.transformers, data, outcomes)
    pipeline.luck = total_luck(prepared) - total_luck(data)
    learners = pipeline.learner.fit_all(prepared, outcomes)
    return {name: Pipeline(pipeline.transformers, learner) for name, learner in learners.items()}
