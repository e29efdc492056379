"""A random forest on all layers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from omicast.methods.base import Method

if TYPE_CHECKING:
    from omicast.steps.pipeline import Pipeline


class RandomForest(Method):
    heavy = True
    importance_unit = "share of the impurity removed"

    trees: int = Field(500, ge=10, le=10_000)

    def pipeline(self, variant: str, layers: Sequence[str], seed: int) -> Pipeline:
        from omicast.steps.forest import Forest
        from omicast.steps.intake import intake
        from omicast.steps.pipeline import Pipeline

        return Pipeline(intake(seed), Forest(trees=self.trees, seed=seed))

    def describe(self) -> str:
        return (
            f"It was a random forest of {self.trees} trees on bootstrap samples of donors, with the features "
            "tried per split and the node size chosen on out-of-bag donors; survival trees used log-rank scores."
        )
