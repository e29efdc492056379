"""The options of MOALS, its published protocol and its comparisons."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from omicast.methods.base import AS_PUBLISHED, DEFAULT_VARIANT, INTAKE, PaperMethod, Protocol

if TYPE_CHECKING:
    from omicast.cohort.schema import Cohort
    from omicast.steps.pipeline import Pipeline

PAPER = {
    "layer_weights": "equal",
    "members": 1,
    "encoder": (1024, 512),
    "head": (128, 64),
    "dropout": 0.2,
    "noise": 0.0,
    "in_span": False,
    "reconstructed": None,
    "epochs": (50, 25, 75),
    "batch": 32,
    "rate": 1e-3,
    "weight_decay": 2e-4,
    "averaging": 0.0,
}
REDUCTIONS: dict[Literal["pca", "umap"], str] = {"umap": "UMAP", "pca": "PCA"}
MODELS = {
    "svm": "a support vector machine",
    "forest": "a random forest",
    "network": "a three-layer network",
    "cox": "Cox regression",
}
NO_SELECTION = "vae"
type ClusterCount = Annotated[int, Field(ge=2, le=50)]


class Variant(NamedTuple):
    """A cell of the paper's tables. Without a model it is MOALS itself; without a layer it reads them all."""

    reduction: Literal["pca", "umap", ""] = ""
    model: str = ""
    layer: str = ""

    @property
    def name(self) -> str:
        return (
            "_".join(filter(None, (self.reduction, self.model, self.layer and f"only_{self.layer}"))) or DEFAULT_VARIANT
        )

    @property
    def meaning(self) -> str:
        source = f"from {self.layer} alone" if self.layer else ""
        model = f"{REDUCTIONS[self.reduction]} into {MODELS[self.model]}" if self.reduction else ""
        return ", ".join(filter(None, ("without gene selection" if self.model == NO_SELECTION else model, source)))


def variants(layers: Sequence[str]) -> dict[str, Variant]:
    """In an order in which those that share a reduction are neighbours."""
    cells = []
    for layer in (*sorted(layers), "") if len(layers) > 1 else ("",):
        cells += [Variant(reduction, model, layer) for reduction in REDUCTIONS for model in MODELS]
        cells += [Variant("", NO_SELECTION, layer), Variant(layer=layer)]
    return {cell.name: cell for cell in cells}


class Moals(PaperMethod):
    paper = PAPER
    heavy = True
    networks = True
    own_tables = True
    joint = True
    reads_genes = True
    importance_unit = "mean gradient times deviation"
    published = Protocol(
        AS_PUBLISHED,
        ("without_outcomes", *INTAKE, "convincing_variants", "pathway_genes"),
        leak="chooses its genes on all samples, and lets a donor's samples fall on both sides of a split",
        in_plain_words="A model that has seen one tissue of a patient can recognise the patient in another tissue and "
        "recall their outcome, without having learned anything about the disease.",
    )

    pathway: str | None = Field(None, min_length=1)
    clusters: tuple[ClusterCount, ClusterCount] = (6, 12)
    fuzziness: float | None = Field(None, gt=1, le=5)
    fdr: float = Field(0.05, gt=0, le=1)
    projection: Literal["tsne", "umap"] = "tsne"
    layer_weights: Literal["evidence", "equal"] = "evidence"
    priors: Literal["cohort", "equal"] = "cohort"
    members: int = Field(8, ge=1, le=32)
    encoder: tuple[PositiveInt, ...] = Field((64,), min_length=1)
    latent: PositiveInt = 128
    head: tuple[PositiveInt, ...] = (32,)
    dropout: float = Field(0.0, ge=0, lt=1)
    noise: float = Field(1.0, ge=0, le=100)
    in_span: bool = True
    reconstructed: PositiveInt | None = 100
    kl_weight: float = Field(0.01, ge=0)
    embedding_weight: float = Field(0.001, ge=0)
    alpha: float = Field(1.5, ge=0, le=10)
    epochs: tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt] = (10, 5, 45)
    batch: PositiveInt = 64
    rate: float = Field(2e-3, gt=0, le=0.1)
    weight_decay: float = Field(0.0, ge=0, le=5)
    averaging: float = Field(5.0, ge=0)

    @field_validator("clusters")
    @classmethod
    def _rises(cls, clusters: tuple[int, int]) -> tuple[int, int]:
        if clusters[0] > clusters[1]:
            raise ValueError("give the fewest clusters and then the most, such as [6, 12]")
        return clusters

    def pipeline(self, variant: str, layers: Sequence[str], seed: int) -> Pipeline:
        from omicast.methods.moals.steps import build

        return build(self, variants(layers)[variant], seed)

    def comparisons(self, layers: Sequence[str]) -> dict[str, str]:
        return {name: one.meaning for name, one in variants(layers).items() if self.compare and any(one)}

    def job_of(self, variant: str) -> str:
        return reduction if (reduction := variant.partition("_")[0]) in REDUCTIONS else variant

    def cut_by_fold(self, job: str) -> bool:
        """UMAP compiles for a minute in every job, and a compact network trains in little more than a job's start."""
        return job == DEFAULT_VARIANT or (job not in REDUCTIONS and not self.in_span)

    def check(self, cohort: Cohort) -> None:
        from omicast.methods.moals.inputs import check_inputs

        check_inputs(cohort, self.pathway)

    @property
    def max_samples(self) -> int:
        """The comparisons' UMAP and support vector machines are quadratic in samples."""
        return 15_000 if self.compare else super().max_samples

    @property
    def threads(self) -> int:
        return 1 if self.in_span else 8

    def memory_mb(self, samples: int) -> int:
        """The axes of up to 2,500 samples, or else weights for some 50,000 features."""
        return 1500 + self.members * (40 * min(samples, 2500) ** 2 // 10**6 if self.in_span else 6 * self.encoder[0])

    def describe(self) -> str:
        kept = (
            f"the clusters enriched for '{self.pathway}'"
            if self.pathway
            else "the enriched clusters most related to the training outcomes, up to half the genes"
        )
        networks = f" The outputs of {self.members} such networks were averaged and calibrated." * (self.members > 1)
        return (
            f"It followed MOALS (Nikafshan Rad et al. 2024) with the {self.preset} preset. Given gene sets, expressed "
            f"genes were clustered by fuzzy c-means into {self.clusters[0]} to {self.clusters[1]} clusters, keeping "
            f"{kept} (hypergeometric test, FDR {self.fdr:g}); otherwise the most variable genes were kept. One "
            f"variational autoencoder of all layers, with {self.latent} latent dimensions, learned every outcome, "
            f"survival by multi-task logistic regression, over {self.epochs[0]} unsupervised and "
            f"{sum(self.epochs[1:])} supervised epochs, with tasks balanced by GradNorm (alpha {self.alpha:g})."
        ) + networks
