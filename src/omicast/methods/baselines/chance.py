"""What can be said without looking at the sample."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from omicast.methods.base import Method

if TYPE_CHECKING:
    from omicast.steps.pipeline import Pipeline


class Chance(Method):
    def pipeline(self, variant: str, layers: Sequence[str], seed: int) -> Pipeline:
        from omicast.steps.constant import Constant
        from omicast.steps.pipeline import Pipeline

        return Pipeline([], Constant())

    def describe(self) -> str:
        return "It gave every sample the training samples' class shares, mean or Kaplan-Meier curve."
