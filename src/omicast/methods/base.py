"""What a method declares. The Snakefile loads the methods, so they import their steps late."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, model_validator

if TYPE_CHECKING:
    from omicast.cohort.schema import Cohort
    from omicast.steps.pipeline import Pipeline

DEFAULT_VARIANT = "default"


@dataclass(frozen=True)
class Protocol:
    """How a method's steps are fitted and scored."""

    name: str
    """Also the name of the cohort's splits that it uses."""
    fitted_on_everyone: tuple[str, ...] = ()
    """The names of the leading steps that see the test samples and their outcomes."""
    tuned_on_test: bool = False
    leak: str = ""
    """What it does with the test samples, as a clause for the report."""
    in_plain_words: str = ""
    """Why that flatters the score, in sentences for a reader who does not know machine learning."""


INTAKE = ("prepare", "batch_correction", "ancestry", "genotype_scan")
"""The names of the steps that `steps.intake` gives."""
HELD_OUT = Protocol("held_out")
AS_PUBLISHED = "as_published"


class Method(BaseModel):
    """The fields are the method's options in a cohort file."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    outcome_kinds: ClassVar[tuple[str, ...]] = ("class", "number", "survival")
    published: ClassVar[Protocol | None] = None
    heavy: ClassVar[bool] = False
    """Whether each fold is a job of its own."""
    networks: ClassVar[bool] = False
    """Whether its fits use a GPU when there is one."""
    figures: ClassVar[bool] = False
    """Whether a rule of its own makes `<method>/figures/` for the report."""
    own_tables: ClassVar[bool] = False
    """Whether those figures include the tables of its comparisons."""
    joint: ClassVar[bool] = False
    """Whether one pipeline, ending in a `JointLearner`, learns all outcomes at once."""
    reads_genes: ClassVar[bool] = False
    """Whether its steps need `Data.gene_sets` and `Data.gene_patterns`."""
    exhibits_in_all_repeats: ClassVar[bool] = False
    """Whether its figures need the exhibits of more than the first repeat."""
    importance_unit: ClassVar[str] = ""

    @abstractmethod
    def pipeline(self, variant: str, layers: Sequence[str], seed: int) -> Pipeline:
        """New, unfitted steps for one outcome of a cohort with these layers."""

    @abstractmethod
    def describe(self) -> str:
        """What it does with these options, in sentences for a manuscript."""

    def comparisons(self, layers: Sequence[str]) -> dict[str, str]:
        """The variants to run beside the default, each with its meaning."""
        return {}

    def job_of(self, variant: str) -> str:
        """Comparisons with one answer here run in one job, which fits the transformers that they share once."""
        return variant

    def cut_by_fold(self, job: str) -> bool:
        """Whether each fold of this variant, or of the comparisons that share this job, is a job of its own."""
        return self.heavy

    def check(self, cohort: Cohort) -> None:
        """Raises an `InputError`, before any compute, if the options or the files that it reads do not fit."""

    @property
    def max_samples(self) -> int:
        return 100_000

    @property
    def threads(self) -> int:
        """Small fits run faster side by side than threaded, and then agree on any number of cores."""
        return 1

    def memory_mb(self, samples: int) -> int:
        """What one fit needs beyond a few copies of the layers."""
        return 1000


class PaperMethod(Method):
    """The fields' defaults are the `compact` preset."""

    figures = True
    paper: ClassVar[dict[str, Any]]
    """The options in which the `paper` preset differs."""

    preset: Literal["compact", "paper"] = "compact"
    compare: bool = False

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, options: Any) -> Any:
        return cls.paper | options if options.get("preset") == "paper" else options
