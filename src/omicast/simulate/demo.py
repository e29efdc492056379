"""The demo's cohort."""

import json
from pathlib import Path

import numpy as np

from omicast.errors import InputError
from omicast.simulate.assays import Assay
from omicast.simulate.cohort import write_cohort
from omicast.simulate.files import write_gene_sets

ASSAYS = {
    "rna": Assay("counts", 800, "GENE", planted=25),
    "methylation": Assay("methylation", 400, "cg", planted=15),
    "protein": Assay("protein", 120, "PROT", planted=6, lacking=0.15, missing=0.02),
}
METHODS = {
    "stack": {"panel": 10},
    "iemoif": {"features": 50},
    "widedeep": {"variants": 100},
    "signature_svm": {},
    "imodern": {"hidden": 128, "latent": 50},
    "moals": {"members": 3, "epochs": [3, 2, 20]},
}
"""Smaller than the defaults where the layers are."""


def write_demo(folder: Path) -> Path:
    """The demo's cohort file. A demo that is there already is left as it is, edits included."""
    path = folder / "demo.yaml"
    if path.exists():
        return path
    files = (
        "samples.tsv",
        "truth.json",
        "pathways.gmt",
        "snps.bed",
        "snps.bim",
        "snps.fam",
        *(f"{name}.tsv" for name in ASSAYS),
    )
    if taken := [str(one) for one in (folder, *(folder / name for name in files)) if one.is_file()]:
        raise InputError(f"The demo would overwrite {', '.join(taken)}. Name a new folder: omicast demo FOLDER.")
    write_cohort(
        path,
        ASSAYS,
        donors=200,
        second_samples=0.2,
        effect=0.7,
        validation={"folds": 3},
        variants=4000,
        methods=METHODS,
        gene_sets=["pathways.gmt"],
        audit=True,
        shuffles=2,
    )
    _write_pathways(folder)
    return path


def _write_pathways(folder: Path) -> None:
    """One for the genes of each hidden process, and others of random genes."""
    planted = json.loads((folder / "truth.json").read_text(encoding="utf-8"))["rna"]
    genes = [line.split("\t", 1)[0] for line in (folder / "rna.tsv").read_text(encoding="utf-8").splitlines()[1:]]
    rng = np.random.default_rng(0)
    sets = {f"Planted {name}": own for name, own in planted.items()}
    sets |= {f"Random set {number}": rng.choice(genes, 30, replace=False) for number in range(1, 31)}
    write_gene_sets(folder / "pathways.gmt", sets)
