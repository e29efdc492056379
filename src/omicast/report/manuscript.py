"""A methods paragraph that can go into a manuscript."""

import platform
from collections.abc import Sequence
from importlib import metadata

import numpy as np

from omicast import __version__
from omicast.cohort.labels import counted, join_with_and
from omicast.evaluation.bootstrap import DRAWS
from omicast.ingest.qc import LayerQC
from omicast.methods.base import HELD_OUT
from omicast.report.findings import Findings

PACKAGES = {"snakemake": "Snakemake", "numpy": "NumPy", "scipy": "SciPy", "numba": "Numba"}
PACKAGES |= {
    "scikit-learn": "scikit-learn",
    "xgboost": "XGBoost",
    "xgboost-cpu": "XGBoost",
    "torch": "PyTorch",
}


def methods_paragraphs(findings: Findings, qc: Sequence[LayerQC]) -> list[str]:
    cohort, design = findings.cohort, findings.design
    layers = [f"{one.name} ({counted(one.features_kept, 'feature')}; {one.normalisation})" for one in qc]
    samples, donors = (
        counted(len(design.samples.ids), "sample"),
        counted(len(np.unique(design.samples.donors)), "donor"),
    )
    paragraphs = [
        f"We analysed {samples} from {donors} with omicast {__version__} ({', '.join(_versions())}). "
        f"The data were {join_with_and(layers)}."
    ]
    if findings.methods:
        paragraphs += [_validation(findings), _models(findings)]
    if findings.methods and cohort.audit:
        leaks = [
            f" The published protocol of {name}, also run, {one.published.leak}."
            for name, one in findings.methods.items()
            if one.published
        ]
        within = " within batches" if cohort.batch else ""
        paragraphs.append(
            f"As an audit, each model was refitted on {cohort.shuffles} permutations of the outcomes among "
            f"donors{within}.{''.join(leaks)}"
        )
    if cohort.apply:
        paragraphs.append(
            f"Saved models ({join_with_and(cohort.apply)}) were applied unchanged, with features matched by name and "
            "missing ones imputed from the training samples. Samples that were recognised as a model's own training "
            f"samples were not scored. Intervals are from {DRAWS:,} bootstrap samples of donors."
        )
    return paragraphs


def _validation(findings: Findings) -> str:
    design = findings.design
    widened = len(design.splits.by_protocol[HELD_OUT.name]) > 1
    preselected = [name for name, spec in findings.cohort.layers.items() if spec.preselected]
    variable_names = join_with_and(variable.name for variable in design.nonmolecular_variables)
    adjustment = f", given the nonlinear effects and interactions of {variable_names}" if variable_names else ""
    return (
        f"Models were evaluated by {design.splits.summary} (seed {design.seed}), with each donor's samples on one side "
        "of every split. Filtering, imputation, scaling, feature selection, tuning and early stopping used training "
        "samples only. AUC and C-index compared samples within a fold and weighted folds by their comparable pairs; "
        f"other metrics pooled the folds. The 95% intervals are percentiles of {DRAWS:,} bootstrap samples of donors. "
        "A molecular signal was tested by the generalised covariance measure (Shah and Peters 2020) between each "
        f"outcome and the ranks of its held-out predictions from the layers{adjustment}. P-values came from flipping "
        "the sign of each donor's term, and were adjusted for the number of models (max-T) and of outcomes (Holm). "
        "Models were compared with each other by a paired bootstrap."
        + (" Intervals and tests doubled the variance, because folds share training samples." if widened else "")
        + (" They also allowed for the variance between left-out groups." if design.splits.folds_are_studies else "")
        + (
            " Batches were corrected by ComBat (Johnson et al. 2007), fitted on training samples with their outcomes "
            "as covariates and applied without labels."
        )
        * bool(findings.cohort.batch)
        + (
            " Features were tested for gene sets by over-representation against the measured genes and by "
            "pre-ranked GSEA (GSEApy). P-values allowed for each set's residual inter-gene correlation, with "
            "Benjamini-Hochberg adjustment."
        )
        * bool(findings.cohort.gene_sets)
        + f" The features of {join_with_and(preselected)} had been chosen with labels, so scores are optimistic."
        * bool(preselected)
    )


def _models(findings: Findings) -> str:
    used = {name for contest in findings.contests for name in contest.models}
    sentences = [
        one.describe().replace("It ", f"The model '{name}' ", 1)
        for name, one in findings.methods.items()
        if name in used
    ]
    return " ".join(
        [*sentences, *[f"The covariates were {join_with_and(findings.cohort.covariates)}."] * ("clinical" in used)]
    )


def _versions() -> list[str]:
    found = [
        f"{title} {one.version}"
        for name, title in PACKAGES.items()
        for one in list(metadata.distributions(name=name))[:1]
    ]
    return [f"Python {platform.python_version()}", *found]
