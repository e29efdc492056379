"""The options and steps of `stack`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from omicast.methods.base import Method

if TYPE_CHECKING:
    from omicast.steps.pipeline import Pipeline

PANEL = "panel"


class Stack(Method):
    heavy = True
    figures = True
    exhibits_in_all_repeats = True
    importance_unit = "mean absolute contribution to the score"

    coverage: float = Field(0.9, ge=0.5, le=0.99)
    panel: int | None = Field(None, ge=1, le=500)

    def pipeline(self, variant: str, layers: Sequence[str], seed: int) -> Pipeline:
        from omicast.methods.stack.learner import Stacking
        from omicast.methods.stack.panel import Panel
        from omicast.steps.covariates import CovariateLayer
        from omicast.steps.intake import intake
        from omicast.steps.pipeline import Pipeline
        from omicast.steps.scaling import Standardise

        steps = [CovariateLayer(beside_layers=True), Standardise()]
        if variant == PANEL and self.panel:
            steps = [Standardise(), Panel(self.panel)]
        return Pipeline([*intake(seed), *steps], Stacking(seed=seed, coverage=self.coverage))

    def comparisons(self, layers: Sequence[str]) -> dict[str, str]:
        return {PANEL: f"at most {self.panel} features, chosen in each fold, without covariates"} if self.panel else {}

    def describe(self) -> str:
        return (
            "It fitted ridge regressions (plain, weighted by correlation with the outcome, and on the leading features "
            "alone), a Gaussian kernel regression and a random forest to each layer and to the covariates. Their "
            "scores in five inner folds chose each one's penalty, and non-negative weights for their sum, which was "
            "averaged with one ridge regression on all layers, each penalised by its variance component. The same "
            f"scores calibrated conformal {self.coverage:.0%} prediction sets (per class) and intervals."
        )
