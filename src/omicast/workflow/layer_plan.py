"""What the rules need to know of a cohort's layers and sheet."""

import json
from pathlib import Path
from typing import Any

from omicast.cohort.schema import Cohort
from omicast.evaluation.saved_model import CARD
from omicast.methods.registry import method_class
from omicast.workflow.array_plan import prepared_files
from omicast.workflow.reference_plan import ReferencePlan, shared_folder
from omicast.workflow.sequencing_plan import sequenced_layers

SHEET_KEYS = {"samples": True, "where": True, "sample_ids": True}
DESIGN_KEYS = ("outcomes", "covariates", "donor", "infers_donor", "batch", "infers_batch", "validation")


class LayerPlan:
    def __init__(self, cohort: Cohort, results: Path) -> None:
        self.cohort, self.folder = cohort, results / cohort.name
        self.sheet = [cohort.samples] if cohort.samples else []
        self.genotypes = sorted(name for name, spec in cohort.layers.items() if spec.plink)
        self.layers = [
            self.folder / "layers" / f"{name}.{'bed' if name in self.genotypes else 'h5ad'}"
            for name in sorted(cohort.layers)
        ]
        self.qc = [self.folder / "qc" / f"{name}.json" for name in cohort.layers]
        self.no_file = self.folder / "made by another rule"
        self.reference = ReferencePlan(cohort, self.folder, shared_folder(results))
        self.sequenced = sequenced_layers(cohort, self.folder, self.reference)
        self.reference.forget_deleted()
        self.read_quality = [path for layer in self.sequenced.values() for path in layer.quality]
        self.layer_figures = [self.folder / "reads" / "figures"] * bool(self.read_quality)
        self.layer_targets = [path for layer in self.sequenced.values() for path in layer.results_kept]
        self.layer_targets += [self.folder / "qc" / "multiqc.html"] * bool(self.read_quality)

    def layer_files(self, layer: str, *, genotypes: bool = False) -> list[Path]:
        """Several rules write files of one pattern. Snakemake passes over those that wait for `no_file`."""
        if (layer in self.genotypes) != genotypes or layer in self.sequenced:
            return [self.no_file]
        spec = self.cohort.layers[layer]
        downloaded = self.reference.marks("annotation") if spec.seg else []
        return [*spec.files, *prepared_files(self.cohort, layer, self.folder), *downloaded, *self.models_for(layer)]

    def model_files(self, name: str) -> list[Path]:
        return sorted(path for path in self.cohort.apply[name].glob("*") if path.is_file())

    def get_model_module(self, name: str) -> str:
        """The module of a saved model's method, which imports all the steps that the model can contain."""
        card = json.loads((self.cohort.apply[name] / CARD).read_bytes())
        return method_class(card["method"]).__module__

    def models_for(self, layer: str) -> list[Path]:
        """The files of the saved models whose features shape a layer, so that a retrained one builds it again."""
        shaped = self._follows_models(layer) and layer not in self.genotypes
        return [path for name in self.cohort.apply for path in self.model_files(name)] * shaped

    def _follows_models(self, layer: str) -> bool:
        return not self.cohort.samples or self.cohort.layers[layer].kind == "mutation"

    def layer_part(self, layer: str) -> str:
        spec, cohort = self.cohort.layers[layer], self.cohort
        if spec.seg and self.reference.has("annotation"):
            reference = cohort.reference.model_copy(update={"annotation": self.reference.path("annotation")})
            cohort = cohort.model_copy(update={"reference": reference})
        reference_keys = set[str]()
        if spec.seg:
            reference_keys.add("annotation")
        if spec.seg or spec.maf or spec.plink:
            # The species decides the chromosome numbering, and is valid only with the other two keys.
            reference_keys |= {"species", "build", "release"}
        keys: dict[str, Any] = SHEET_KEYS | {"layers": {layer}, "reference": reference_keys}
        keys["apply"] = self._follows_models(layer)
        keys["donor"] = spec.frequency_source == "cohort"
        keys["infers_donor"] = keys["donor"] and bool(cohort.donor)
        return cohort.model_dump_json(
            include={key: part for key, part in keys.items() if part},
            exclude={"layers": {layer: {"preselected"}}},
        )

    def design_part(self) -> str:
        keys = {*SHEET_KEYS, *DESIGN_KEYS, "layers", *(() if self.cohort.trains else ("apply",))}
        return self.cohort.model_dump_json(include=keys, exclude={"layers": {"__all__": {"preselected"}}})
