"""What a model predicts: a class, a number or a survival time."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from omicast.arrays import Array

type OutcomeKind = Literal["class", "number", "survival"]


@dataclass(frozen=True)
class Outcome:
    """One outcome of a set of samples."""

    name: str
    kind: OutcomeKind
    values: Array
    """Per sample, as float64: the index of its class, its number or its time. NaN where unknown."""
    events: Array
    """Per sample: whether its time ends in the event. All false unless `kind` is survival."""
    classes: tuple[str, ...] = ()
    """Sorted by name, except that of two classes the positive one comes last."""
    columns: tuple[str, ...] = ()
    """The sheet's columns that it came from, which must never predict it."""

    @property
    def known(self) -> Array:
        return ~np.isnan(self.values)

    @property
    def codes(self) -> Array:
        """Class indices, -1 where unknown."""
        return np.nan_to_num(self.values, nan=-1).astype(np.int64)

    @property
    def one_hot(self) -> Array:
        return (self.values[:, None] == np.arange(len(self.classes))).astype(np.float64)

    @property
    def strata(self) -> Array:
        """What a split keeps in balance: the class or the event; -1 where the outcome is unknown."""
        return self.codes if self.kind == "class" else np.where(self.known, self.events.astype(np.int64), -1)

    @property
    def varies(self) -> bool:
        """Whether there is anything to learn: an event, or two classes or numbers."""
        return bool(self.events.any()) if self.kind == "survival" else len(np.unique(self.values[self.known])) > 1

    def take(self, rows: Array) -> Self:
        return replace(self, values=self.values[rows], events=self.events[rows])
