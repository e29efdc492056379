"""Writes a simulated cohort as a user would have it: a sheet, a table per layer and a cohort file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from omicast.simulate.assays import Assay, measure
from omicast.simulate.files import write_cohort_file, write_truth
from omicast.simulate.genotypes import Chip, write_fileset
from omicast.simulate.population import draw_population
from omicast.tsv import write_tsv

OUTCOMES = {
    "diagnosis": {"class": "diagnosis", "positive": "case"},
    "onset": {"number": "onset_age"},
    "survival": {"time": "os_days", "event": "os_event"},
}


def write_cohort(
    path: Path,
    assays: Mapping[str, Assay],
    *,
    donors: int,
    second_samples: float = 0.0,
    effect: float = 1.0,
    seed: int = 0,
    variants: int = 0,
    **keys: Any,
) -> Path:
    """Write the cohort file `path`, its data, and `truth.json`, which lists the planted features.

    `keys` go into the cohort file, over the defaults. With `variants`, the donors also have genotypes.
    """
    folder, rng = path.parent, np.random.default_rng(seed)
    population = draw_population(donors, second_samples, rng)
    write_tsv(folder / "samples.tsv", list(population.sheet), zip(*population.sheet.values(), strict=True))
    truth = {}
    for name, assay in assays.items():
        layer = measure(population, assay, effect, rng)
        rows = (
            [feature, *values] for feature, values in zip(layer.features, layer.values.T.round(4).tolist(), strict=True)
        )
        write_tsv(folder / f"{name}.tsv", ["feature", *layer.ids], rows)
        truth[name] = layer.planted
    layers: dict[str, Any] = {name: {"table": f"{name}.tsv", "kind": assay.kind} for name, assay in assays.items()}
    if variants:
        ids, first = np.unique(population.sheet["patient"], return_index=True)
        liability = effect * population.processes[first, 0] + rng.standard_normal((2, len(ids)))
        male, loci = population.sheet["sex"][first] == "male", np.digitize(liability, [-0.5, 1.2]).astype(np.int8)
        truth["snps"] = {"disease": write_fileset(folder / "snps", ids, male, loci, Chip(variants), rng)}
        layers["snps"] = {"plink": "snps", "id_column": "patient"}
    write_truth(folder, truth)
    content = {
        "samples": "samples.tsv",
        "layers": layers,
        "outcomes": OUTCOMES,
        "covariates": ["age", "sex"],
        "donor": "patient",
    }
    return write_cohort_file(path, content | keys)
