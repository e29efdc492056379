"""The options of `widedeep`, its published protocol and its five experiments."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field, PositiveInt

from omicast.methods.base import AS_PUBLISHED, INTAKE, PaperMethod, Protocol

if TYPE_CHECKING:
    from omicast.steps.pipeline import Pipeline

PAPER = {
    "boruta_trees": 500,
    "boruta_rounds": 100,
    "trees": 500,
    "wide": 1024,
    "deep": (128, 64, 32, 16),
    "epochs": 200,
}
SETS = {
    "intersection": "the variants in the top quarters of both Boruta and PCA (experiment 1)",
    "boruta": "Boruta's top quarter (experiment 2)",
    "pca": "the top quarter by PCA loadings (experiment 3)",
    "association": "the top quarter by p-value (experiment 5)",
}
MODELS = {"forest": "a random forest", "wide": "a wide network", "deep": "a deep network"}
WIDE_AND_DEEP = "wide_and_deep"


class WideDeep(PaperMethod):
    paper = PAPER
    outcome_kinds = ("class",)
    heavy = True
    networks = True
    importance_unit = "share of the model's importance"
    published = Protocol(
        AS_PUBLISHED,
        (*INTAKE, "three_levels", "boruta_and_pca", "neighbours"),
        tuned_on_test=True,
        leak="tests and ranks its variants on all samples, and reports the model that scores best on the test samples",
        in_plain_words="Why: among many thousands of markers, some differ between patients and controls by luck "
        "alone. The paper picks those markers while looking at everyone, and then tests on some of the same people, "
        "so it is like setting an exam after showing the answers. Those chance differences do not come back in the "
        "next patient. Only the held-out score, where the markers were picked without the test patients, says what to "
        "expect in the clinic.",
    )

    variants: int = Field(1000, ge=4, le=10_000)
    components: int | None = Field(None, ge=0, le=10)
    neighbours: int = Field(6, ge=0, le=50)
    boruta_trees: int = Field(200, ge=10, le=10_000)
    boruta_rounds: int = Field(40, ge=1, le=1000)
    trees: int = Field(200, ge=10, le=10_000)
    wide: PositiveInt = 128
    deep: tuple[PositiveInt, ...] = Field((32, 16, 8), min_length=1, max_length=32)
    epochs: PositiveInt = 40

    def pipeline(self, variant: str, layers: Sequence[str], seed: int) -> Pipeline:
        from omicast.methods.widedeep.steps import build

        return build(self, variant, seed)

    def comparisons(self, layers: Sequence[str]) -> dict[str, str]:
        experiments = {f"{name}_{model}": f"{what} on {SETS[name]}" for name in SETS for model, what in MODELS.items()}
        experiments[WIDE_AND_DEEP] = "the intersection in the wide part and its neighbours in the deep (experiment 4)"
        return experiments if self.compare else {}

    def describe(self) -> str:
        components = "the ancestry components that passed a Tracy-Widom test"
        components = components if self.components is None else f"{self.components} ancestry components"
        return (
            f"It followed Alatrany et al. (2023, doi:10.1371/journal.pone.0283712) with the {self.preset} preset. "
            f"Variants in Hardy-Weinberg equilibrium among controls were tested by logistic regression, adjusted for "
            f"the covariates and {components}. The leading {self.variants:,} features were one-hot encoded and ranked "
            "by Boruta and by PCA loadings. The feature set, its size and the model (a random forest, or a wide, deep "
            "or wide-and-deep network) were chosen in inner folds, each with its own association tests and rankings."
        )
