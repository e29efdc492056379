"""Gradient-boosted trees on all layers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from omicast.methods.base import Method

if TYPE_CHECKING:
    from omicast.steps.pipeline import Pipeline


class GradientBoosting(Method):
    heavy = True
    importance_unit = "share of the gain"

    features: int = Field(1000, ge=1)
    rounds: int = Field(500, ge=10, le=10_000)
    rate: float = Field(0.1, gt=0, le=1)

    def pipeline(self, variant: str, layers: Sequence[str], seed: int) -> Pipeline:
        from omicast.steps.boosting import Boosting
        from omicast.steps.intake import intake
        from omicast.steps.pipeline import Pipeline

        return Pipeline(intake(seed), Boosting(**self.model_dump(), seed=seed))

    def describe(self) -> str:
        return (
            f"It was XGBoost at a rate of {self.rate:g} on the features most correlated with the outcome (at most "
            f"{self.features:,}), with depth and rounds chosen by three-fold cross-validation inside the training "
            "samples."
        )
