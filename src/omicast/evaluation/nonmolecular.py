"""Everything that is known about a cohort's samples and is not molecular, and which of it predicts an outcome."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from omicast.arrays import Array, at_random
from omicast.cohort.data import Stored
from omicast.cohort.labels import column_key, label_key, some
from omicast.cohort.outcome import Outcome
from omicast.cohort.samples import Samples
from omicast.cohort.technical_columns import (
    blank_placeholders,
    is_ancestry_column,
    is_technical_column,
    is_unambiguous_header,
    parse_ordered_values,
)
from omicast.evaluation.layer_variables import ANCESTRY, DEPTH, MISSING_VALUES, compute_layer_variables
from omicast.stats.conditional_test import standardize_columns
from omicast.stats.folds import donor_weights
from omicast.stats.losses import regression_targets
from omicast.stats.nuisance_basis import Variable, build_basis_blocks
from omicast.stats.nuisance_regression import NuisanceRegression
from omicast.stats.target_leakage import covariate_is_outcome

BATCH = "the batch"
MIN_LOG_BAYES_FACTOR = 3.0
"""A variable is named as a confounder when the evidence that it predicts the outcome exceeds 20 to 1."""
MIN_PRESENCE_DIFFERENCE = 0.9
MAX_TESTED_DONORS = 20_000
"""Of a larger cohort, a random subset is adjusted and tested. Its design matrix then takes a few hundred MB."""


def find_technical_columns(samples: Samples) -> dict[str, Array]:
    """Return the labels of the technical columns by header, those that are covariates or class outcomes included."""
    covariate_names = {column_key(name): name for name in samples.covariates}
    columns = {covariate_names.get(column_key(key), key): labels for key, labels in samples.undeclared_columns.items()}
    for outcome in samples.outcomes.values():
        if outcome.classes and outcome.columns:
            columns[outcome.columns[0]] = np.array([*outcome.classes, ""])[outcome.codes]
    return {header: labels for header, labels in columns.items() if is_technical_column(header, labels)}


def collect_variables(
    samples: Samples, layers: Mapping[str, Stored], technical_columns: Mapping[str, Array], *, reads_sheet: bool = True
) -> list[Variable]:
    """Return the covariates, the batch, the technical columns, ancestry, and how each layer was measured.

    Without `reads_sheet`, the sheet's undeclared columns of ancestry are left out.
    """
    if not samples.outcomes:
        return []
    variables = list(_encode_labels(BATCH, samples.batches))
    for name, values in samples.covariates.items():
        if name not in technical_columns:
            is_text = values.dtype.kind == "U"
            variables += _encode_labels(f"'{name}'", values) if is_text else [Variable(f"'{name}'", values)]
    for header, labels in technical_columns.items():
        # The levels of a column that groups the splits are independent units, but a trend across them confounds.
        has_levels = header not in samples.inferred_donor_columns
        variables += _encode_labels(f"'{header}'", blank_placeholders(labels), has_levels=has_levels)
    for header, labels in samples.undeclared_columns.items():
        if reads_sheet and is_ancestry_column(header, labels):
            variables += _encode_labels(ANCESTRY, labels)
    for name, layer in layers.items():
        variables += compute_layer_variables(layer, samples.layer_rows[name])
    return [variable for variable in variables if variable.values.size and len(np.unique(variable.values)) > 1]


def _encode_labels(name: str, labels: Array, *, has_levels: bool = True) -> Iterator[Variable]:
    """Yield the levels of a column, and its order if it holds dates or numbers, which may drift."""
    level_count = len(np.unique(labels))
    ordered_values = parse_ordered_values(labels) if level_count > 2 else None
    if ordered_values is not None:
        yield Variable(name, ordered_values)
        is_measurement = "." in "".join(labels.tolist()) and bool((ordered_values % 1 > 0).any())
        has_levels = has_levels and not is_measurement
    if has_levels and level_count < len(labels):
        yield Variable(name, labels)


def select_variables(variables: Sequence[Variable], samples: Samples, outcome: Outcome) -> list[Variable]:
    """Return the variables to adjust `outcome` for: all but those that restate it.

    A technical column that equals the outcome under other labels is kept, since that is complete confounding.
    """
    technical_columns = find_technical_columns(samples)
    excluded_headers = list(outcome.columns)
    for name, values in samples.covariates.items():
        if name not in technical_columns and covariate_is_outcome(name, values, outcome):
            excluded_headers.append(name)
    for header, labels in technical_columns.items():
        if not is_unambiguous_header(header) and _restates_outcome(blank_placeholders(labels), outcome):
            excluded_headers.append(header)
    excluded_keys = {column_key(f"'{header}'") for header in excluded_headers}
    return [variable for variable in variables if column_key(variable.name) not in excluded_keys]


def _restates_outcome(labels: Array, outcome: Outcome) -> bool:
    """Return whether the labels are the class names, or are given for one class or event status only."""
    if outcome.classes and set(map(label_key, labels.tolist())) - {""} == set(map(label_key, outcome.classes)):
        return not all(name.isdecimal() for name in outcome.classes)
    strata = outcome.strata[outcome.known]
    presence = [np.mean(labels[outcome.known][strata == stratum] != "") for stratum in np.unique(strata)]
    return bool(presence) and bool(np.ptp(presence) > MIN_PRESENCE_DIFFERENCE)


def select_testable_samples(variables: Sequence[Variable], confounders: Collection[str], donors: Array) -> Array:
    """Return a mask of the samples whose confounders are all known, of at most `MAX_TESTED_DONORS` donors.

    Where a confounder's value is missing, the layers would stand in for it.
    """
    is_testable = np.ones(len(donors), bool)
    for name in set(confounders) - {DEPTH, MISSING_VALUES}:
        is_known = np.zeros(len(donors), bool)
        for values in (variable.values for variable in variables if variable.name == name):
            is_known |= values != "" if values.dtype.kind == "U" else ~np.isnan(values.reshape(len(values), -1)[:, 0])
        is_testable &= is_known
    if variables:
        is_testable &= np.isin(donors, at_random(np.unique(donors[is_testable]), MAX_TESTED_DONORS))
    return is_testable


def describe_technical_columns(
    headers: Collection[str], variables: Sequence[Variable], samples: Samples, confounders: Mapping[str, Sequence[str]]
) -> list[str]:
    """Return a caution that says which undeclared columns are adjusted for as technical, and what they predict."""
    outcomes = samples.outcomes.values()
    used_names = {variable.name for outcome in outcomes for variable in select_variables(variables, samples, outcome)}
    names = [f"'{header}'" for header in headers if f"'{header}'" in used_names and header not in samples.covariates]
    if not names:
        return []
    sentences = [f"Assumed to be technical, so a molecular signal must hold within their levels: {some(names, 20)}."]
    for outcome, predictors in confounders.items():
        if technical_predictors := [name for name in predictors if name in names]:
            sentences.append(f"The outcome '{outcome}' is confounded with {some(technical_predictors, 20)}.")
    sentences.append("Name one under 'batch' to correct the layers for it, or set 'batch: none' if none is technical.")
    return [" ".join(sentences)]


def compute_test_targets(outcome: Outcome, donors: Array) -> Array:
    """Return class indicators (one for two classes), values or log-rank scores, shape (n_samples, n_outputs)."""
    targets = regression_targets(outcome, donors)
    return targets[:, 1:] if len(outcome.classes) == 2 else targets


def find_confounders(variables: Sequence[Variable], samples: Samples, outcome: Outcome) -> list[str]:
    """Return the names of the variables that predict `outcome` on their own, the strongest first."""
    rows = at_random(np.flatnonzero(outcome.known), MAX_TESTED_DONORS)
    if not variables or not outcome.take(rows).varies:
        return []
    donors = samples.donors[rows]
    targets = standardize_columns(compute_test_targets(outcome.take(rows), donors))

    def compute_log_evidence(name: str) -> float:
        selected = [variable.select_samples(rows) for variable in variables if variable.name == name]
        blocks = build_basis_blocks(selected, targets)
        regression = NuisanceRegression(np.ones((len(rows), 1)), blocks, donor_weights(donors))
        return regression.fit_variances(targets).log_evidence

    null_evidence = compute_log_evidence("")
    names = dict.fromkeys(variable.name for variable in select_variables(variables, samples, outcome))
    log_factors = {name: compute_log_evidence(name) - null_evidence for name in names}
    return sorted((name for name in names if log_factors[name] > MIN_LOG_BAYES_FACTOR), key=lambda n: -log_factors[n])
