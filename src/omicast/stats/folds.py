"""Stratified splits that keep each donor whole."""

import numpy as np

from omicast.arrays import Array
from omicast.cohort.outcome import Outcome

ENOUGH_SAMPLES, ENOUGH_PER_STRATUM = 1500, 100
"""Once inner folds have judged this many samples, further ones add more time than they remove noise."""


def donor_weights(donors: Array) -> Array:
    """Sample weights under which every donor counts once."""
    _, codes, sizes = np.unique(donors, return_inverse=True, return_counts=True)
    return 1.0 / sizes[codes]


def renumber(donors: Array) -> Array:
    """Number donors by first appearance, so that a draw does not depend on who else is in the cohort."""
    _, first, codes = np.unique(donors, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]


def deal(donors: Array, strata: Array, shares: Array, rng: np.random.Generator) -> Array:
    """Each sample's part, so that every stratum is divided among the parts as `shares` says.

    Donors are dealt stratum by stratum, largest first, to the part that lacks most of that stratum.
    A donor whose samples differ counts in the rarest of their strata.
    """
    donors = renumber(donors)
    _, strata, counts = np.unique(strata, return_inverse=True, return_counts=True)
    rarity = np.argsort(np.argsort(counts, kind="stable"))[strata]
    sizes = np.bincount(donors)
    donor_strata = np.full(len(sizes), len(counts))
    np.minimum.at(donor_strata, donors, rarity)
    filled = np.zeros((len(counts), len(shares)))
    parts = np.empty(len(sizes), np.int64)
    for donor in np.lexsort((rng.random(len(sizes)), -sizes, donor_strata)):
        stratum = filled[donor_strata[donor]]
        parts[donor] = np.lexsort((filled.sum(axis=0) / shares, (stratum + 0.5) / shares))[0]
        stratum[parts[donor]] += sizes[donor]
    return parts[donors]


def assign_folds(donors: Array, strata: Array, folds: int, rng: np.random.Generator) -> Array:
    return deal(donors, strata, np.ones(folds), rng)


def inner_folds(donors: Array, strata: Array, folds: int, seed: int) -> list[tuple[Array, Array]]:
    """Training and validation rows for tuning; fewer folds where there are few donors, none for one."""
    fold_of = assign_folds(donors, strata, folds, np.random.default_rng(seed))
    used = np.unique(fold_of)
    return [(np.flatnonzero(fold_of != k), np.flatnonzero(fold_of == k)) for k in used if len(used) > 1]


def tuning_folds(donors: Array, outcome: Outcome, folds: int, seed: int) -> list[tuple[Array, Array]]:
    """Inner folds of the samples that have the outcome; of a large cohort, only the first few."""
    known, kept = np.flatnonzero(outcome.known), []
    strata = np.unique(outcome.strata[known], return_inverse=True)[1]
    judged = 0 * np.bincount(strata)
    for train, test in inner_folds(donors[known], strata, folds, seed):
        if judged.sum() < ENOUGH_SAMPLES or judged.min() < ENOUGH_PER_STRATUM:
            kept.append((known[train], known[test]))
        judged += np.bincount(strata[test], minlength=len(judged))
    return kept
