"""The signature SVM's options, its published protocol and its comparisons."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from omicast.cohort.schema import Cohort
from omicast.errors import InputError, suggestion
from omicast.methods.base import AS_PUBLISHED, INTAKE, PaperMethod, Protocol

if TYPE_CHECKING:
    from omicast.steps.pipeline import Pipeline

STRATEGIES = {
    "unchanged": "class sizes unchanged",
    "mean": "classes sampled to the mean size",
    "twice_mean": "classes sampled to twice the mean size",
}
PAPER_GENES = 500
PAPER = {"gene_counts": tuple(range(100, 1001, 100)), "genes": PAPER_GENES, "strategy": "twice_mean"}

Strategy = Literal["unchanged", "mean", "twice_mean"]
Count = Annotated[int, Field(ge=1, le=20_000)]
Cost = Annotated[float, Field(ge=1e-3, le=1e3)]
Grid = Field(min_length=1, max_length=30)
Rising = AfterValidator(lambda values: tuple(sorted(set(values))))


class SignatureSvm(PaperMethod):
    paper = PAPER
    outcome_kinds = ("class",)
    exhibits_in_all_repeats = True
    importance_unit = "absolute mean gradient of the decision"
    published = Protocol(
        AS_PUBLISHED,
        INTAKE,
        tuned_on_test=True,
        leak="corrects batches on all samples, splits without regard to the study, and reads its gene count and "
        "thresholds from the test curves",
        in_plain_words="The test samples there help to choose the model that is then scored on them. If they come "
        "from several studies, each also has its own study in training. A new hospital's would have neither advantage.",
    )

    gene_counts: Annotated[tuple[Count, ...], Grid, Rising] = (10, 20, 50, 100, 150, 200, 300, 500, 750, 1000)
    genes: Count | None = None
    strategies: Annotated[tuple[Strategy, ...], Grid] = ("unchanged", "mean", "twice_mean")
    strategy: Strategy | None = None
    costs: Annotated[tuple[Cost, ...], Grid, Rising] = (0.25, 1.0, 4.0, 16.0)
    inner_folds: int = Field(10, ge=2, le=50)
    # No fit depends on it, so it is left out of the options that would rerun them.
    gene_list: str | tuple[str, ...] = Field((), exclude=True)

    @model_validator(mode="after")
    def _strategy_is_swept(self) -> Self:
        if self.strategy and self.strategy not in self.strategies:
            raise ValueError(f"'strategy' ({self.strategy}) must be one of 'strategies'")
        return self

    def pipeline(self, variant: str, layers: Sequence[str], seed: int) -> Pipeline:
        from omicast.methods.signature_svm.steps import build

        return build(self, variant, seed)

    def cut_by_fold(self, job: str) -> bool:
        """On a cohort of usual size, a split takes about as long as a job takes to start."""
        return self.preset == "paper"

    def check(self, cohort: Cohort) -> None:
        listed_genes(self.gene_list, cohort.gene_sets)

    def comparisons(self, layers: Sequence[str]) -> dict[str, str]:
        return STRATEGIES | {"no_batch_correction": "without ComBat"} if self.compare else {}

    def memory_mb(self, samples: int) -> int:
        return 1000 + (80 * min(samples, 6000) ** 2 + 10 * self.inner_folds * samples * self.gene_counts[-1]) // 10**6

    def describe(self) -> str:
        cut = f"{self.genes:,} genes" if self.genes else "the gene count where the inner score levelled off"
        sizes = STRATEGIES[self.strategy] if self.strategy else "the class sizes that scored best"
        return (
            "It followed 'A machine learning-based clinical tool for diagnosing myopathy using multi-cohort microarray "
            f"expression profiles' with the {self.preset} preset. Genes were ranked by one-way ANOVA with "
            f"Benjamini-Hochberg adjustment, and the signature was cut at {cut}. RBF support vector machines, "
            f"multiclass and for each class against the rest, were trained with {sizes} (SMOTE and under-sampling); "
            f"their cost, probabilities and thresholds came from {self.inner_folds}-fold validation inside the "
            "training samples."
        )


def listed_genes(gene_list: str | Sequence[str], gene_sets: Sequence[str | Path]) -> frozenset[str]:
    """The option `gene_list` holds the genes themselves, or names one of the cohort's gene sets."""
    from omicast.stats.enrichment import read_gene_sets

    if not isinstance(gene_list, str):
        return frozenset(gene_list)
    if gene_list not in (sets := read_gene_sets(gene_sets)):
        raise InputError(
            f"methods.signature_svm.gene_list: no file under 'gene_sets' has a set named '{gene_list}'. "
            + (suggestion(gene_list, sets) if sets else "Add a GMT file that has it, or list the genes.")
        )
    return sets[gene_list]
