"""What the covariates alone can tell."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from omicast.methods.base import Method

if TYPE_CHECKING:
    from omicast.steps.pipeline import Pipeline


class Clinical(Method):
    importance_unit = "absolute standardised coefficient"

    def pipeline(self, variant: str, layers: Sequence[str], seed: int) -> Pipeline:
        from omicast.steps.covariate_regression import CovariateRegression
        from omicast.steps.covariates import CovariateLayer
        from omicast.steps.pipeline import Pipeline
        from omicast.steps.scaling import Standardise

        return Pipeline([CovariateLayer(), Standardise()], CovariateRegression(seed=seed))

    def describe(self) -> str:
        return (
            "It was a ridge-penalised logistic, linear or Cox regression on the covariates alone, with smooth terms "
            "and pairwise interactions where they improved the inner cross-validation."
        )
