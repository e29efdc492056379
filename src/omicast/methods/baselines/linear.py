"""Ridge regression on all layers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from omicast.methods.base import Method

if TYPE_CHECKING:
    from omicast.steps.pipeline import Pipeline


class Linear(Method):
    importance_unit = "absolute standardised coefficient"

    def pipeline(self, variant: str, layers: Sequence[str], seed: int) -> Pipeline:
        from omicast.steps.intake import intake
        from omicast.steps.pipeline import Pipeline
        from omicast.steps.ridge import Ridge
        from omicast.steps.scaling import Standardise

        return Pipeline([*intake(seed), Standardise()], Ridge(seed=seed))

    def describe(self) -> str:
        return (
            "It was a ridge-penalised logistic, linear or Cox regression on all standardised features, "
            "with the penalty chosen by five-fold cross-validation inside the training samples."
        )
