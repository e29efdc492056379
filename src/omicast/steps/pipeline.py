"""A method's steps in order: any number of transformers, then one learner."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Self

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.steps.base import LUCK, Labelled, Learner, NestedLearner, Prediction, Step, Transformer, Trial, labelled

type Importance = dict[str, tuple[Array, Array]]
"""Per layer, the features that a model uses and how much each matters."""


@dataclass
class Pipeline:
    transformers: list[Transformer]
    learner: Learner
    luck: float = 0.0
    """Once fitted, the share of the outcome's variance that its own choice of features may explain only by luck."""

    @property
    def steps(self) -> list[Step]:
        return [*self.transformers, self.learner]

    def list_retained_values(self) -> list[str]:
        """Describe the training values that the fitted steps retain, without repetition."""
        return list(dict.fromkeys(description for step in self.steps for description in step.list_retained_values()))

    def fit(self, data: Data, outcome: Outcome, tune_on: Labelled | None = None) -> Self:
        before, blind = total_luck(data), list(takewhile(lambda step: not step.supervised, self.transformers))
        data, rest, trials = _fitted(blind, data, outcome), self.transformers[len(blind) :], []
        if isinstance(self.learner, NestedLearner) and tune_on is None:
            trials = [_trial(rest, data, outcome, *rows) for rows in self.learner.inner_splits(data, outcome)]
        data = _fitted(rest, data, outcome)
        self.luck = total_luck(data) - before
        if tune_on is not None:
            tune_on = labelled(self.transform(tune_on[0]), tune_on[1])
            trials = [(labelled(data, outcome), tune_on)]
        if isinstance(self.learner, NestedLearner):
            self.learner.choose(trials)
        self.learner.fit(*labelled(data, outcome), tune_on)
        return self

    def transform(self, data: Data) -> Data:
        return transformed(self.transformers, data)

    def predict(self, data: Data) -> Prediction:
        return self.learner.predict(self.transform(data))

    def explain(self, data: Data, outcome: Outcome) -> tuple[Importance, dict[str, Any]]:
        """Feature importance and every step's exhibits, on held-out samples."""
        exhibits: dict[str, Any] = {}
        for step in self.transformers:
            exhibits |= step.exhibits(data)
            data = step.transform(data)
        exhibits |= self.learner.exhibits(data)
        if not outcome.known.any():
            return {}, exhibits
        scores = self.learner.importance(*labelled(data, outcome))
        importance = {}
        for name, layer in data.layers.items():
            own, scores = np.split(scores, [len(layer.features)])
            used = ~np.isnan(own)
            importance[name] = (layer.features[used], own[used])
        return importance, exhibits


def total_luck(data: Data) -> float:
    return sum(float(np.nansum(layer.about.get(LUCK, 0))) for layer in data.layers.values())


def _fitted(steps: Sequence[Transformer], data: Data, outcome: Outcome) -> Data:
    for step in steps:
        data = step.fit_transform(data, outcome)
    return data


def transformed(steps: Sequence[Transformer], data: Data) -> Data:
    for step in steps:
        data = step.transform(data)
    return data


def _trial(unfitted: Sequence[Transformer], data: Data, outcome: Outcome, train: Array, test: Array) -> Trial:
    steps, known = copy.deepcopy(unfitted), outcome.take(train)
    training = labelled(_fitted(steps, data.take(train), known), known)
    return training, labelled(transformed(steps, data.take(test)), outcome.take(test))
