"""A simulated cohort with planted risk groups, beside a second grouping that has nothing to do with survival."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from omicast.arrays import Array
from omicast.simulate.assays import Assay, in_units
from omicast.simulate.cohort import OUTCOMES
from omicast.simulate.files import write_cohort_file
from omicast.tsv import write_frame, write_tsv

PAPER_SIZED = {
    "mrna": Assay("expression", 18_582, "GENE", planted=900),
    "cnv": Assay("cnv", 23_554, "CNV", planted=600),
    "methylation": Assay("methylation", 20_156, "METH", planted=1000),
    "protein": Assay("protein", 173, "PROT", planted=15, lacking=0.15, missing=0.02),
    "mirna": Assay("mirna", 884, "MIR", planted=50),
    "mutations": Assay("mutation", 29_951, "MUT", planted=8),
}
"""i-Modern's 93,300 features. `planted` features mark each group, and as many the second grouping."""
FACTORS = 20
FACTOR_SHARE = 0.3
"""The share of a feature's noise that comes from factors common to all layers."""


def write_risk_groups(
    path: Path,
    assays: Mapping[str, Assay],
    *,
    patients: int,
    hazards: Sequence[float] = (1.0, 3.0, 9.0),
    effect: float = 1.5,
    seed: int = 0,
    **keys: Any,
) -> Path:
    """Write the cohort file `path` and its data. The sheet's `planted_group` counts from 0, in the order of `hazards`.

    A marker's shift in its group is `effect` deviations of its noise, and `markers.tsv` lists the markers.
    `keys` go into the cohort file, over the defaults.
    """
    folder, rng = path.parent, np.random.default_rng(seed)
    shares = np.linspace(2, 1, len(hazards))
    group = rng.choice(len(hazards), patients, p=shares / shares.sum())
    bystander, age = rng.random(patients) < 0.5, rng.normal(50, 12, patients)
    death = rng.exponential(6000 / np.array(hazards)[group] * np.exp(-0.02 * (age - 50)))
    last_seen = rng.uniform(200, 4000, patients)
    sheet = {
        "sample": np.strings.mod("P%04d", np.arange(1, patients + 1)),
        "age": age.round(),
        "grade": rng.choice(["G2", "G3"], patients),
        "os_days": np.minimum(death, last_seen).round(),
        "os_event": (death <= last_seen).astype(np.int64),
        "planted_group": group,
    }
    write_tsv(folder / "samples.tsv", list(sheet), zip(*sheet.values(), strict=True))
    states = np.column_stack([np.eye(len(hazards), dtype=bool)[group], bystander])
    factors, markers = rng.standard_normal((patients, FACTORS)), []
    for name, assay in assays.items():
        features = np.strings.mod(f"{assay.prefix}%05d", np.arange(1, assay.features + 1))
        planted = rng.permutation(assay.features)[: assay.planted * states.shape[1]].reshape(states.shape[1], -1)
        values = _measured(assay, states, factors, planted, effect, rng)
        rows = np.sort(rng.permutation(patients)[round(assay.lacking * patients) :])
        table = pl.DataFrame(values[rows].T.round(3), schema=sheet["sample"][rows].tolist(), orient="row")
        write_frame(folder / f"{name}.tsv", table.insert_column(0, pl.Series("feature", features)))
        markers += [(name, feature, code) for code, own in enumerate(planted[:-1]) for feature in features[own]]
    write_tsv(folder / "markers.tsv", ("layer", "feature", "planted_group"), markers)
    content = {
        "samples": "samples.tsv",
        "layers": {name: {"table": f"{name}.tsv", "kind": assay.kind} for name, assay in assays.items()},
        "outcomes": {"survival": OUTCOMES["survival"]},
        "covariates": ["age", "grade"],
        "methods": ["imodern"],
    }
    return write_cohort_file(path, content | keys)


def _measured(
    assay: Assay, states: Array, factors: Array, planted: Array, effect: float, rng: np.random.Generator
) -> Array:
    shape = (len(states), assay.features)
    if assay.kind == "mutation":
        rates = np.full(shape, 0.004)
        for state, columns in zip(states.T, planted, strict=True):
            rates[np.ix_(state, columns)] += min(0.2 * effect, 0.9)
        values = (rng.random(shape) < rates).astype(np.float64)
    else:
        # As in real tumours, a few factors are strong and many are weak.
        strengths = 1 / np.arange(1, FACTORS + 1)
        loadings = rng.standard_normal((FACTORS, assay.features)) * np.sqrt(strengths / strengths.sum())[:, None]
        levels = np.sqrt(FACTOR_SHARE) * factors @ loadings + np.sqrt(1 - FACTOR_SHARE) * rng.standard_normal(shape)
        for state, columns in zip(states.T, planted, strict=True):
            levels[np.ix_(state, columns)] += effect * rng.choice([-1, 1], len(columns))
        values = in_units(levels, assay.kind, rng).astype(np.float64)
    values[rng.random(shape) < assay.missing] = np.nan
    return values
