"""A cohort's results, as the parts of the report look them up."""

from dataclasses import dataclass
from functools import cached_property

from omicast.cohort.schema import Cohort
from omicast.evaluation.claims import Claims
from omicast.evaluation.contest import Contest, build_contests
from omicast.evaluation.design import Design
from omicast.evaluation.scores import Scores
from omicast.figures import COLOURS, GREY
from omicast.methods.base import Method
from omicast.methods.registry import METHODS, chosen_methods


def model_colour(name: str) -> str:
    """Each method has one colour in every figure of every report."""
    order = ["linear", "iemoif", "forest", "clinical", "boosting", "widedeep", "stack"]
    order += [other for other in METHODS if other not in order and other != "chance"]
    shades = (*COLOURS, "#882255", "#332288", "#999933")  # Tol's, which also stay distinct under colour blindness.
    return GREY if name == "chance" else shades[order.index(name) % len(shades) if name in order else 0]


@dataclass(frozen=True)
class Findings:
    cohort: Cohort
    design: Design
    scores: list[Scores]
    claims: Claims

    @cached_property
    def methods(self) -> dict[str, Method]:
        return chosen_methods(self.cohort)[0]

    @cached_property
    def contests(self) -> list[Contest]:
        return build_contests(self.design, self.scores, self.cohort.apply)

    @property
    def cautions(self) -> list[str]:
        return [*self.design.cautions, *chosen_methods(self.cohort)[1]]
