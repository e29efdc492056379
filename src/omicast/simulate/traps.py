"""Simulated cohorts in which something other than molecular biology predicts the outcome.

Each design takes an effect size. With 0 the layers hold no signal beyond the design's confounder. Otherwise the
outcome shifts a module of features, by that many standard deviations along the direction that separates the classes.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from omicast.arrays import Array
from omicast.simulate.files import write_cohort_file
from omicast.tsv import write_tsv

FEATURE_COUNT = 60
MODULE_SIZE = 6
CLASS_OUTCOME = {"outcome": {"class": "diagnosis", "positive": "case"}}


@dataclass
class SimulatedCohort:
    sheet: dict[str, Array]
    layers: dict[str, Array]
    """Samples by features. A row of NaN is a sample that lacks the layer."""
    keys: dict[str, Any] = field(default_factory=dict)
    """Keys of the cohort file."""
    kind: str = "numeric"
    """Of every layer. A layer of kind `genotype` holds allele counts, and is written as a PLINK fileset."""

    def write(self, directory: Path) -> Path:
        """Write the sheet, the layers and the cohort file, and return the path of the last."""
        ids = np.strings.mod("S%04d", np.arange(len(next(iter(self.sheet.values())))))
        write_tsv(directory / "samples.tsv", ["sample", *self.sheet], zip(ids, *self.sheet.values(), strict=True))
        layer_specs = {}
        for name, values in self.layers.items():
            if self.kind == "genotype":
                _write_genotypes(directory / name, ids, values)
                layer_specs[name] = {"plink": name}
                continue
            header = ["sample", *(f"{name}_{index}" for index in range(values.shape[1]))]
            rows = ([ids[row], *values[row].round(4).tolist()] for row in np.flatnonzero(~np.isnan(values[:, 0])))
            write_tsv(directory / f"{name}.tsv", header, rows)
            layer_specs[name] = {"table": f"{name}.tsv", "kind": self.kind}
        content = {"samples": "samples.tsv", "layers": layer_specs, "outcomes": CLASS_OUTCOME}
        return write_cohort_file(directory / "cohort.yaml", content | self.keys)


type TrapDesign = Callable[[Generator, float], SimulatedCohort]


def _write_genotypes(prefix: Path, ids: Array, allele_counts: Array) -> None:
    import pgenlib

    calls = np.ascontiguousarray(allele_counts.T, np.int8)
    with pgenlib.PgenWriter(f"{prefix}.pgen".encode(), len(ids), variant_ct=len(calls)) as writer:
        writer.append_biallelic_batch(calls)
    variants = ((1, 50_000 * (index + 1), f"snp{index}", "C", "T") for index in range(len(calls)))
    write_tsv(Path(f"{prefix}.pvar"), ("#CHROM", "POS", "ID", "REF", "ALT"), variants)
    write_tsv(Path(f"{prefix}.psam"), ("#IID", "SEX"), ((name, "NA") for name in ids))


def _draw_layer(rng: Generator, signal: Array, *nuisances: Array) -> Array:
    """Return unit noise plus `signal` along one module, plus each nuisance along a random direction."""
    values = rng.standard_normal((len(signal), FEATURE_COUNT))
    values[:, :MODULE_SIZE] += signal[:, None] / np.sqrt(MODULE_SIZE)
    for nuisance in nuisances:
        values += np.outer(nuisance, rng.normal(0, 0.5, FEATURE_COUNT))
    return values


def _draw_balanced_cases(rng: Generator, count: int) -> Array:
    return rng.permutation(count) < count / 2


def _draw_cases(rng: Generator, log_odds: Array) -> Array:
    return rng.logistic(size=len(log_odds)) < log_odds


def _build_sheet(is_case: Array, **columns: Array) -> dict[str, Array]:
    return {"diagnosis": np.where(is_case, "case", "control"), **columns}


def simulate_classes(
    rng: Generator, effect: float, sample_count: int = 200, prevalence: float = 0.5
) -> SimulatedCohort:
    is_case = rng.permutation(sample_count) < prevalence * sample_count
    return SimulatedCohort(_build_sheet(is_case), {"rna": _draw_layer(rng, effect * is_case)})


def simulate_numbers(rng: Generator, effect: float, sample_count: int = 200) -> SimulatedCohort:
    liability = rng.standard_normal(sample_count)
    layers = {"rna": _draw_layer(rng, effect * liability / 2)}
    return SimulatedCohort({"level": np.exp(liability / 2)}, layers, {"outcomes": {"outcome": {"number": "level"}}})


def simulate_survival(rng: Generator, effect: float, sample_count: int = 200) -> SimulatedCohort:
    """Age raises the hazard, and the layer measures age."""
    liability, age = rng.standard_normal((2, sample_count))
    event_times = rng.exponential(np.exp(-liability - 0.7 * age))
    censoring_times = rng.exponential(3, sample_count)
    sheet = {
        "days": 1000 * np.minimum(event_times, censoring_times),
        "died": (event_times < censoring_times).astype(np.int64),
        "age": (60 + 10 * age).round(),
    }
    keys = {"outcomes": {"outcome": {"time": "days", "event": "died"}}, "covariates": ["age"]}
    return SimulatedCohort(sheet, {"rna": _draw_layer(rng, effect * liability / 2, age)}, keys)


def simulate_several_outcomes(rng: Generator, effect: float) -> SimulatedCohort:
    """Four independent traits, of which the effect concerns the first."""
    sheet = {f"trait_{index}": rng.standard_normal(60) for index in range(4)}
    outcomes = {name: {"number": name} for name in sheet}
    return SimulatedCohort(sheet, {"rna": _draw_layer(rng, effect * sheet["trait_0"] / 2)}, {"outcomes": outcomes})


def simulate_repeated_measures(rng: Generator, effect: float) -> SimulatedCohort:
    """One to four visits per donor, under a header that does not say so."""
    is_case = _draw_balanced_cases(rng, 50)
    donors = np.repeat(np.arange(50), rng.integers(1, 5, 50))
    values = _draw_layer(rng, effect * is_case)[donors] + rng.normal(0, 0.6, (len(donors), FEATURE_COUNT))
    return SimulatedCohort(_build_sheet(is_case[donors], code=1000 + donors), {"rna": values})


def simulate_heterogeneous_studies(rng: Generator, effect: float) -> SimulatedCohort:
    """In each of four studies, cases and controls differ by an artifact of that study alone."""
    studies = np.repeat(np.arange(4), 50)
    is_case = _draw_balanced_cases(rng, len(studies))
    offsets, artifacts = rng.normal(0, 0.4, (2, 4, FEATURE_COUNT))
    values = _draw_layer(rng, effect * is_case) + offsets[studies] + is_case[:, None] * artifacts[studies]
    sheet = _build_sheet(is_case, study=np.array(list("ABCD"))[studies])
    return SimulatedCohort(sheet, {"rna": values}, {"batch": "study"})


def simulate_undeclared_plates(rng: Generator, effect: float) -> SimulatedCohort:
    """Ten plates, each with its own fraction of cases and its own offsets."""
    plates = np.repeat(np.arange(10), 16)
    is_case = _draw_cases(rng, rng.normal(0, 1.5, 10)[plates])
    values = _draw_layer(rng, effect * is_case) + rng.normal(0, 0.6, (10, FEATURE_COUNT))[plates]
    return SimulatedCohort(_build_sheet(is_case, PlateID=1 + plates), {"rna": values})


def simulate_drift(rng: Generator, effect: float) -> SimulatedCohort:
    """Cases were mostly collected late, and the assay drifts with time."""
    days = rng.integers(0, 900, 160)
    is_case = _draw_cases(rng, (days - 450) / 150)
    sheet = _build_sheet(is_case, collected=(np.datetime64("2019-01-01") + days).astype(np.str_))
    return SimulatedCohort(sheet, {"rna": _draw_layer(rng, effect * is_case, days / 260)})


def simulate_sparse_duplicates(rng: Generator, effect: float) -> SimulatedCohort:
    """Two thirds of the tumors appear twice in a mutation layer."""
    is_case = _draw_balanced_cases(rng, 75)
    rates = np.tile(rng.uniform(0.02, 0.15, 250), (75, 1))
    rates[:, :MODULE_SIZE] += 0.17 * effect * is_case[:, None]
    rows = np.concatenate([np.arange(75), np.arange(50)])
    mutations = (rng.random(rates.shape) < rates).astype(np.float64)
    return SimulatedCohort(_build_sheet(is_case[rows]), {"mutations": mutations[rows]}, kind="mutation")


def simulate_label_in_counts(rng: Generator, effect: float) -> SimulatedCohort:
    """A table of counts has a row that is the label, with one sample changed."""
    is_case = _draw_balanced_cases(rng, 80)
    log_means = rng.uniform(3, 7, FEATURE_COUNT) + 0.3 * _draw_layer(rng, effect * is_case)
    counts = rng.poisson(np.exp(log_means) * rng.uniform(0.5, 2, (80, 1))).astype(np.float64)
    counts[:, -1] = is_case ^ (np.arange(80) == 0)
    return SimulatedCohort(_build_sheet(is_case), {"rna": counts}, kind="counts")


def simulate_ancestry(rng: Generator, effect: float) -> SimulatedCohort:
    """Two populations and their admixture (Balding-Nichols, Fst 0.08) differ in prevalence."""
    sample_count = 140
    variant_count = 600
    ancestral = rng.uniform(0.2, 0.8, variant_count)
    frequencies = rng.beta(11.5 * ancestral, 11.5 * (1 - ancestral), (2, variant_count))
    frequencies[:, 0] = 0.5
    admixture = rng.beta(0.2, 0.2, (sample_count, 1))
    genotypes = rng.binomial(2, admixture * frequencies[0] + (1 - admixture) * frequencies[1])
    is_case = _draw_cases(rng, 3 * (admixture[:, 0] - 0.5) + effect * (genotypes[:, 0] - 1) / np.sqrt(0.5))
    return SimulatedCohort(_build_sheet(is_case), {"snps": genotypes}, kind="genotype")


def simulate_nonlinear_covariate(rng: Generator, effect: float) -> SimulatedCohort:
    """Risk is U-shaped in a covariate that the layer measures."""
    bmi = rng.standard_normal(200)
    is_case = _draw_cases(rng, 1.2 * (np.square(bmi) - 1))
    sheet = _build_sheet(is_case, bmi=(26 + 4 * bmi).round(1))
    return SimulatedCohort(sheet, {"rna": _draw_layer(rng, effect * is_case, bmi)}, {"covariates": ["bmi"]})


def simulate_covariate_interaction(rng: Generator, effect: float) -> SimulatedCohort:
    """Risk and the layer both follow a step in age whose sign depends on sex."""
    age = rng.uniform(30, 80, 200).round()
    is_male = rng.random(200) < 0.5
    interaction = np.where((age > 52) ^ is_male, 1.0, -1.0)
    is_case = _draw_cases(rng, 1.3 * interaction)
    sheet = _build_sheet(is_case, age=age, sex=np.where(is_male, "male", "female"), bmi=rng.normal(26, 4, 200))
    keys = {"covariates": ["age", "sex", "bmi"]}
    return SimulatedCohort(sheet, {"rna": _draw_layer(rng, effect * is_case, interaction)}, keys)


def simulate_missing_layer(rng: Generator, effect: float) -> SimulatedCohort:
    """A second layer was measured in most cases and few controls."""
    is_case = _draw_balanced_cases(rng, 140)
    protein = _draw_layer(rng, np.zeros(140))
    protein[rng.random(140) > np.where(is_case, 0.85, 0.3)] = np.nan
    layers = {"rna": _draw_layer(rng, effect * is_case), "protein": protein}
    return SimulatedCohort(_build_sheet(is_case), layers, {"methods": ["forest"]})


TRAP_DESIGNS: dict[str, TrapDesign] = {
    "repeated_measures": simulate_repeated_measures,
    "heterogeneous_studies": simulate_heterogeneous_studies,
    "undeclared_plates": simulate_undeclared_plates,
    "drift": simulate_drift,
    "sparse_duplicates": simulate_sparse_duplicates,
    "label_in_counts": simulate_label_in_counts,
    "ancestry": simulate_ancestry,
    "nonlinear_covariate": simulate_nonlinear_covariate,
    "covariate_interaction": simulate_covariate_interaction,
    "missing_layer": simulate_missing_layer,
}
