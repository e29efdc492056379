"""What a step is. Options go to the constructor; learned state ends in `_` and is arrays and plain values."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome

LUCK = "luck"
"""In `Layer.about` of training samples, after a selection: `stats.association.luck` of each feature."""
EVENT_TIMES = "exact event times of training samples, as the time points of the survival curves"
"""For `Step.list_retained_values`."""

type Labelled = tuple[Data, Outcome]
type Trial = tuple[Labelled, Labelled]
"""Samples to fit on, and samples to judge that fit by."""


@dataclass(frozen=True)
class Prediction:
    values: Array
    """Per sample: a row of class probabilities, a number, or a risk (higher is worse)."""
    times: Array = field(default_factory=lambda: np.empty(0))
    survival: Array = field(default_factory=lambda: np.empty((0, 0)))
    """For a survival outcome, samples by `times`: the chance of having had no event by then."""
    columns: dict[str, Array] = field(default_factory=dict)
    """Further columns of `predictions.tsv`."""


class Step:
    name: ClassVar[str]
    """What protocols and saved models call this step. Changing it needs a migration."""
    keeps: ClassVar[str] = ""
    """The training values that every fit retains. Override `list_retained_values` for those that depend on the fit."""
    named: ClassVar[dict[str, type[Step]]] = {}

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            return
        registered = Step.named.get(cls.name, cls)
        # A reloaded module, or `dataclass(slots=True)`, defines the same class again.
        if (registered.__module__, registered.__name__) != (cls.__module__, cls.__name__):
            raise TypeError(
                f"{cls.__module__}.{cls.__name__} has name={cls.name!r}, which is registered to "
                f"{registered.__module__}.{registered.__name__}. Saved models need a unique name for each step."
            )
        Step.named[cls.name] = cls

    def list_retained_values(self) -> list[str]:
        """Describe, for the model's card, the training values in the fitted state of this step and its nested steps."""
        descriptions = [self.keeps] if self.keeps else []
        for value in vars(self).values():
            if isinstance(value, Step):
                descriptions += value.list_retained_values()
        return descriptions

    def exhibits(self, data: Data) -> dict[str, Any]:
        """Material for a paper's own figures, given the held-out samples as they reach this step."""
        return {}


class Transformer(Step, ABC):
    supervised: ClassVar[bool] = False
    """Whether it learns from the outcome, so that a `NestedLearner` needs it refitted in each inner fold."""

    @abstractmethod
    def fit(self, data: Data, outcome: Outcome) -> Self:
        """Learn from training samples, whose outcome may be unknown."""

    @abstractmethod
    def transform(self, data: Data) -> Data:
        """Transform samples one by one: none may affect another's result."""

    def fit_transform(self, data: Data, outcome: Outcome) -> Data:
        return self.fit(data, outcome).transform(data)

    def follow(self, fitted: Self) -> None:
        """Before fitting: take over the sizes that `fitted` chose, so as to stand for it in an inner fold."""


class Learner(Step, ABC):
    trusts_selection: ClassVar[bool] = False
    """Whether it judges itself on samples that helped to choose its features, and so may need recalibrating."""
    any_layer: ClassVar[bool] = False
    """Whether one of its layers is enough for a prediction."""

    @abstractmethod
    def fit(self, data: Data, outcome: Outcome, tune_on: Labelled | None = None) -> Self:
        """Learn from training samples whose outcome is known.

        Only a published protocol gives `tune_on`: its test samples, on which the paper made its choices.
        """

    @abstractmethod
    def predict(self, data: Data) -> Prediction: ...

    def importance(self, data: Data, outcome: Outcome) -> Array:
        """Per column of `data.matrix()`, how much it matters; NaN where the model does not use it.

        The samples are held-out ones with a known outcome. The result is only ever reported.
        """
        return np.full(data.matrix().shape[1], np.nan)

    def reads(self, layer: str, features: Array) -> Array:
        """Which of the features that reach it a prediction needs."""
        return np.ones(len(features), bool)


class NestedLearner(Learner):
    """A learner that makes its choices on samples that no step before it has learned the outcome of."""

    @abstractmethod
    def inner_splits(self, data: Data, outcome: Outcome) -> list[tuple[Array, Array]]:
        """The training and validation rows of each trial."""

    @abstractmethod
    def choose(self, trials: Sequence[Trial]) -> None:
        """Called before `fit`. Under a published protocol that tunes on its test samples, they are the one trial."""


def labelled(data: Data, outcome: Outcome) -> Labelled:
    rows = np.flatnonzero(outcome.known)
    return (data, outcome) if len(rows) == len(data) else (data.take(rows), outcome.take(rows))
