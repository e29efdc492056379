"""What the rules need to know of one cohort.

Each job is given only its own part of the cohort file, so that a change reruns only what it bears on.
"""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from omicast.cohort.schema import Cohort
from omicast.cohort.study_columns import planned_sheet
from omicast.errors import InputError, exit_on_input_error
from omicast.evaluation.runs import Run, plan_runs
from omicast.evaluation.splits import expected_splits
from omicast.methods.base import Method
from omicast.methods.registry import ALWAYS, chosen_methods
from omicast.workflow.layer_plan import LayerPlan
from omicast.workflow.source import source_digest

SMALL_BYTES = 3_000_000


class Chosen(dict[str, Method]):
    def __missing__(self, name: str) -> Method:
        """A rule asks for another method only when the user has named one of its files as a target."""
        with exit_on_input_error():
            raise InputError(
                f"The cohort does not run '{name}'. Add it to 'methods', or add --config methods=[{name}]."
            )


class Plan(LayerPlan):
    def __init__(self, cohort: Cohort, results: Path) -> None:
        super().__init__(cohort, results)
        self.methods = Chosen(chosen_methods(cohort)[0])
        self.molecular = [name for name in self.methods if name not in ALWAYS]
        self.scores = self.score_files([*self.methods, *cohort.apply])
        self.gene_patterns = {name: layer.gene_pattern for name, layer in cohort.layers.items()}
        self.figures = [self.folder / name / "figures" for name, one in self.methods.items() if one.figures]
        self.figures += [self.folder / "genotypes" / "figures"] * bool(self.genotypes)
        self.figures += self.layer_figures
        kinds = {outcome.kind for outcome in cohort.outcomes.values()}
        self.scanned = bool(self.genotypes and cohort.trains and kinds & {"class", "number"})
        self.figures += [self.folder / "association" / "figures"] * self.scanned
        self.figures += [self.folder / "batches" / "figures"] * bool(cohort.batch and self.methods)
        self.figures += [self.folder / "enrichment" / "figures"] * bool(cohort.gene_sets and self.molecular)

    @property
    def targets(self) -> list[Path]:
        """Every result, so that one that was deleted is made again."""
        names = ["report.html", "verdict.txt", *(f"qc/{name}.dropped.tsv" for name in self.cohort.layers)]
        names += ["metrics.tsv", "claims.tsv"] if self.scores else []
        names += ["splits.tsv"] if self.methods else []
        names += [f"{name}/{file}" for name in self.methods for file in ("model", "predictions.tsv", "features.tsv")]
        names += [f"{name}/predictions.tsv" for name in self.cohort.apply]
        names += ["widedeep/association.tsv"] * self.scanned
        return [*(self.folder / name for name in names), *self.layers, *self.layer_targets]

    def options(self, method: str) -> str:
        return self.methods[method].model_dump_json()

    def source(self, script: str, method: str) -> str:
        return source_digest(script, type(self.methods[method]).__module__)

    def score_files(self, methods: Iterable[str]) -> list[Path]:
        return [self.folder / name / "scores.safetensors" for name in methods]

    def fold_files(self, method: str, only: Run | None = None) -> list[Path]:
        small = self._is_small and getattr(self.methods[method], "preset", "") != "paper"
        return [
            self.folder / method / "folds" / run.variant / f"{run.protocol}.{run.labels}.{part}of{parts}.safetensors"
            for run, parts in plan_runs(self.cohort, self.methods[method], self._splits, small=small).items()
            for part in range(1, parts + 1)
            if only in (None, run)
        ]

    def memory_mb(self, method: str, layers_mb: float) -> int:
        return round(self.methods[method].memory_mb(self.sample_count) + 12 * layers_mb)

    @cached_property
    def _is_small(self) -> bool:
        """Whether a fit is likely to take less time than starting a job does."""
        layers = self.cohort.layers.values()
        if not all(spec.table or spec.plink for spec in layers):
            return False
        return sum(path.stat().st_size for spec in layers for path in spec.files) < SMALL_BYTES

    @cached_property
    def _splits(self) -> int:
        return expected_splits(self.cohort)

    @cached_property
    def sample_count(self) -> int:
        sheet = planned_sheet(self.cohort)
        return len(sheet.rows) if sheet else 0
