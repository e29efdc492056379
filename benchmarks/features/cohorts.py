"""Simulated cohorts of each paper's shape, for the methods. `scale` multiplies the samples."""

from pathlib import Path

import numpy as np
import polars as pl

from omicast.simulate.assays import Assay, measure
from omicast.simulate.cohort import OUTCOMES
from omicast.simulate.files import write_cohort_file, write_gene_sets
from omicast.simulate.genotypes import Chip, write_gwas_cohort
from omicast.simulate.population import draw_population
from omicast.simulate.risk_groups import PAPER_SIZED
from omicast.simulate.studies import draw_studies, paper_layout, write_studies
from omicast.tsv import write_tsv

ONE_SPLIT = {"test_fraction": 0.2, "repeats": 1}
SEED = 7
THREE_LAYERS = {
    "rna": Assay("expression", 1000, "GENE", planted=30),
    "methylation": Assay("methylation", 1000, "cg", planted=20),
    "mirna": Assay("mirna", 503, "MIR", planted=10, lacking=0.1),
}
GENES = {"rna": Assay("counts", 20_000, "GENE", planted=150), "variants": Assay("mutation", 7699, "GENE", planted=10)}


def frame(ids, features, values):
    return pl.DataFrame(values.astype(np.float32), list(features), orient="row").insert_column(0, pl.Series("id", ids))


def assayed(folder: Path, assays, donors: float, outcomes, **keys) -> Path:
    rng = np.random.default_rng(SEED)
    population = draw_population(round(donors), 0, rng)
    write_tsv(folder / "samples.tsv", list(population.sheet), zip(*population.sheet.values(), strict=True))
    for name, assay in assays.items():
        layer = measure(population, assay, 0.7, rng)
        frame(layer.ids, layer.features, layer.values).write_parquet(folder / f"{name}.parquet", compression="lz4")
        if name == "rna":
            sets = {f"Set {number}": rng.choice(layer.features, 50, replace=False) for number in range(300)}
            write_gene_sets(folder / "sets.gmt", sets | layer.planted)
    content = {
        "samples": "samples.tsv",
        "layers": {name: {"table": f"{name}.parquet", "kind": assay.kind} for name, assay in assays.items()},
        "outcomes": {name: OUTCOMES[name] for name in outcomes},
        "covariates": ["age"],
        "validation": ONE_SPLIT,
    }
    return write_cohort_file(folder / "cohort.yaml", content | keys)


def three_layers(folder: Path, scale: float) -> Path:
    """With two more cohort files: one for the audit, and one that applies the saved `stack` to as many others."""
    path = assayed(folder, THREE_LAYERS, 2 * 875 * scale, ["diagnosis"], where={"sex": "female"})
    (folder / "audit.yaml").write_text(f"{path.read_text()}methods: [linear]\naudit: true\n")
    others = path.read_text().replace("sex: female", "sex: male")
    (folder / "new.yaml").write_text(f"{others}apply: {{saved: results/cohort/stack/model}}\n")
    return path


def six_layers(folder: Path, scale: float) -> Path:
    return assayed(folder, PAPER_SIZED, 419 * scale, ["survival"], methods=["imodern"])


def genes(folder: Path, scale: float) -> Path:
    return assayed(folder, GENES, 672 * scale, OUTCOMES, methods=["moals"], gene_sets=["sets.gmt"])


def genotypes(folder: Path, scale: float) -> Path:
    people = round(388 * scale)
    return write_gwas_cohort(folder / "cohort.yaml", Chip(620_901), people=people, seed=SEED, validation=ONE_SPLIT)


def studies(folder: Path, scale: float) -> Path:
    layout = [{name: max(round(size * scale), 1) for name, size in study.items()} for study in paper_layout()]
    return write_studies(folder / "cohort.yaml", draw_studies(layout, 2782, seed=SEED), validation=ONE_SPLIT)
