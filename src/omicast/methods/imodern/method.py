"""i-Modern's options, its published protocol and its comparisons."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, PositiveInt, field_validator

from omicast.methods.base import AS_PUBLISHED, INTAKE, PaperMethod, Protocol

if TYPE_CHECKING:
    from omicast.steps.pipeline import Pipeline

type Width = Annotated[int, Field(ge=1, le=10_000)]

PAPER = {"components": None, "averaging": 0.0, "weighted": False, "shortlist": 1.0, "fdr": False}
PCA, ONLY = "pca", "only_"
CLASSIFIERS = {
    "svm": "an RBF support vector machine assigns the groups",
    "forest": "a random forest assigns the groups",
    "logitboost": "LogitBoost assigns the groups",
    "naive_bayes": "naive Bayes assigns the groups",
}


class IModern(PaperMethod):
    paper = PAPER
    outcome_kinds = ("survival",)
    heavy = True
    networks = True
    importance_unit = "Olden's weight, as a share of the largest"
    published = Protocol(
        AS_PUBLISHED,
        (
            *INTAKE,
            "imodern_filter",
            "scale_per_kind",
            "neighbour_imputation",
            "autoencoder",
            "risk_groups",
            "group_signatures",
        ),
        leak="uses everyone's survival to choose the latent features from which it makes its groups and signatures",
        in_plain_words="Why: of a hundred summaries of the data, a few go with survival by luck alone. The paper "
        "groups the patients by those, and then shows that the groups of the same patients differ in survival, which "
        "they were built to do. Only patients who had no part in making the groups can test them.",
    )

    tune: int = Field(0, ge=0, le=1000)
    max_missing: float = Field(0.2, ge=0, le=0.5)
    neighbours: PositiveInt = 10
    components: PositiveInt | None = 1000
    hidden: tuple[Width, ...] = Field((1000,), min_length=1, max_length=8)
    latent: Width = 100
    activation: Literal["tanh", "relu", "leaky_relu", "sigmoid"] = "tanh"
    dropout: float = Field(0.2, ge=0, lt=1)
    rate: float = Field(1e-3, gt=0, le=0.1)
    averaging: float = Field(2.0, ge=0)
    batch: int = Field(32, ge=2)
    epochs: PositiveInt = 300
    patience: PositiveInt = 5
    alpha: float = Field(0.05, gt=0, lt=1)
    groups: tuple[Annotated[int, Field(ge=2, le=10)], ...] = Field((2, 3, 4, 5, 6), min_length=1, max_length=9)
    weighted: bool = True
    shortlist: float = Field(0.6, ge=0, le=1)
    fdr: bool = True
    width: Width = 32

    @field_validator("hidden", "groups", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return (value,) if isinstance(value, int) else value

    def pipeline(self, variant: str, layers: Sequence[str], seed: int) -> Pipeline:
        from omicast.methods.imodern.steps import build

        return build(self, variant, seed)

    def comparisons(self, layers: Sequence[str]) -> dict[str, str]:
        alone = {ONLY + name: f"the groups are assigned from {name} alone" for name in layers if len(layers) > 1}
        components = {PCA: f"{self.latent} principal components in place of the autoencoder"}
        return CLASSIFIERS | alone | components if self.compare else {}

    def job_of(self, variant: str) -> str:
        return "comparisons"

    @property
    def threads(self) -> int:
        return 1 if self.components else 8

    def memory_mb(self, samples: int) -> int:
        # On features: seven copies of the weights of the paper's 93,300. A larger cohort gets more on its second try.
        return 1200 + 48 * samples * min(samples, 2000) // 10**6 + (0 if self.components else 7 * self.hidden[0])

    def describe(self) -> str:
        sizes = "-".join(map(str, (*self.hidden, self.latent, *reversed(self.hidden))))
        network = f"An autoencoder ({sizes}, {self.activation}) was trained"
        if self.tune:
            network = f"An autoencoder, its settings chosen in {self.tune} rounds of Bayesian search, was trained"
        inputs = "the training samples' principal components" if self.components else "all features"
        return (
            f"It followed i-Modern (Pan et al. 2022, doi:10.1016/j.csbj.2022.06.058) with the {self.preset} preset. "
            f"Gaps were imputed from the {self.neighbours} nearest training samples. {network} on {inputs}. Latent "
            f"features with Wald and log-rank p < {self.alpha:g} in univariate Cox models were "
            f"{'weighted by their coefficients and ' * self.weighted}partitioned around medoids, the number of "
            f"groups ({', '.join(map(str, self.groups))}) being chosen by silhouette and Calinski-Harabasz index"
            f"{', and among the leaders by the BIC of a Cox model' * (self.shortlist < 1)}. "
            f"Features that differed between groups (rank-sum, chi-square or Fisher's test, "
            f"{'FDR' if self.fdr else 'p'} < {self.alpha:g}) were signatures, from which dense networks assigned "
            "held-out patients. A patient's risk was the groups' training hazards weighted by that output, and "
            "shrunk towards the cohort's by their out-of-fold calibration slope."
        )
