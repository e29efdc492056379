"""The inner folds of the stack."""

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.stats.folds import inner_folds, tuning_folds

FOLDS, MIN_BATCHES, MIN_SHARE = 5, 3, 0.25


def stack_folds(data: Data, outcome: Outcome, seed: int) -> list[tuple[Array, Array]]:
    """By batch where that leaves enough to train on, so that probabilities and sets are calibrated for a new one."""
    known = np.flatnonzero(outcome.known)
    donors, strata = data.donors[known], outcome.strata[known]
    if len(data.batches):
        _, first, own = np.unique(donors, return_index=True, return_inverse=True)
        batches = np.unique(data.batches[known][first], return_inverse=True)[1][own]
        by_batch = inner_folds(batches, np.zeros_like(strata), FOLDS, seed)
        # A layer, covariate or class of a single batch would never be both learned and judged.
        having = [one.present for one in data.layers.values()] + [one.present for one in data.genotypes.values()]
        having += [
            values != "" if values.dtype.kind == "U" else ~np.isnan(values) for values in data.covariates.values()
        ]
        groups = [*(flags[known] for flags in having), *(strata == stratum for stratum in np.unique(strata))]
        enough = all(group[train].sum() >= MIN_SHARE * group.sum() for group in groups for train, _ in by_batch)
        if enough and len(by_batch) >= MIN_BATCHES:
            return [(known[train], known[test]) for train, test in by_batch]
    return tuning_folds(data.donors, outcome, FOLDS, seed) or [(known, known)]
