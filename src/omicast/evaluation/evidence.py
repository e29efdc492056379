"""The test statistics of one model's held-out predictions of one outcome."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from omicast.arrays import Array
from omicast.evaluation.nonmolecular import compute_test_targets
from omicast.evaluation.predictions import Predictions
from omicast.evaluation.verdict import MIN_DONORS
from omicast.stats.conditional_test import CovarianceStatistic, compute_covariance_statistic
from omicast.stats.nuisance_basis import Variable, compute_rank_fractions

MIN_WITHIN_FOLD_FRACTION = 0.25
"""With less of the outcome's variance within folds, as under leave-one-out, scores are compared across folds."""


@dataclass(frozen=True)
class Evidence:
    overall: CovarianceStatistic
    """Of the predictions, without adjustment."""
    molecular: CovarianceStatistic | None = None
    """Of the predictions from the layers alone, without adjustment; None for a model that reads no layer."""
    conditional: CovarianceStatistic | None = None
    """Of the predictions from the layers alone, given the non-molecular variables."""

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> Self:
        return cls(**{name: fields and CovarianceStatistic(**fields) for name, fields in tree.items()})


def compute_evidence(
    predictions: Predictions,
    molecular_values: Array | None,
    donors: Array,
    variables: Sequence[Variable],
    is_testable: Array,
    *,
    folds_are_studies: bool = False,
) -> Evidence:
    """Return the statistics behind the claims. The outcome must vary among the predicted samples.

    Parameters
    ----------
    predictions
        The held-out predictions, one row per sample and repeat.
    molecular_values
        As `predictions.values`, but made without the covariates; None for a model that reads no layer.
    donors, variables
        One value per sample of the cohort.
    is_testable
        A mask of the cohort's samples that the conditional test may use.
    folds_are_studies
        Whether the variance between folds is variance between studies.
    """
    known = predictions.known()
    rows, first_indices, sample_indices = np.unique(known.rows, return_index=True, return_inverse=True)
    targets = compute_test_targets(known.outcome.take(first_indices), donors[rows])
    groups = _select_comparison_groups(known, targets[sample_indices])
    # Fold effects are fitted where the first repeat covers every sample.
    is_partition = len(np.unique(known.repeats[first_indices])) == 1
    strata = np.zeros(len(rows), np.int64)
    if is_partition:
        for index, group in enumerate(groups):
            strata[np.isin(first_indices, group)] = index
    studies = known.folds[first_indices] if folds_are_studies else None

    def compute_statistic(values: Array, mask: Array, adjusted_for: Sequence[Variable] = ()) -> CovarianceStatistic:
        if len(np.unique(donors[rows[mask]])) < MIN_DONORS:
            return CovarianceStatistic(np.zeros(1))
        columns = values[predictions.outcome.known].reshape(len(known.rows), -1)[:, -targets.shape[1] :]
        return compute_covariance_statistic(
            targets[mask],
            _average_ranks(columns, groups, sample_indices)[mask],
            donors[rows[mask]],
            strata[mask],
            [variable.select_samples(rows[mask]) for variable in adjusted_for],
            None if studies is None else studies[mask],
            pools_variance=known.outcome.kind != "number",
        )

    all_samples = np.ones(len(rows), bool)
    overall = compute_statistic(predictions.values, all_samples)
    if molecular_values is None:
        return Evidence(overall)
    molecular = compute_statistic(molecular_values, all_samples)
    return Evidence(overall, molecular, compute_statistic(molecular_values, is_testable[rows], variables))


def _select_comparison_groups(predictions: Predictions, targets: Array) -> list[Array]:
    """Return the row indices of each fold, or of each repeat if the outcome barely varies within folds."""
    folds = list(predictions.fold_rows())
    within_fold_squares = sum(len(fold) * targets[fold].var(axis=0).sum() for fold in folds)
    if within_fold_squares >= MIN_WITHIN_FOLD_FRACTION * len(targets) * targets.var(axis=0).sum():
        return folds
    return [np.flatnonzero(predictions.repeats == repeat) for repeat in np.unique(predictions.repeats)]


def _average_ranks(values: Array, groups: Sequence[Array], sample_indices: Array) -> Array:
    """Rank each column within each group, since each fold's model has its own scale, and average over repeats."""
    ranks = np.empty(values.shape)
    for group in groups:
        ranks[group] = np.column_stack([compute_rank_fractions(column) for column in values[group].T])
    sums = np.column_stack([np.bincount(sample_indices, column) for column in ranks.T])
    return sums / np.bincount(sample_indices)[:, None]
