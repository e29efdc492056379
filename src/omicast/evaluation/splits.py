"""A cohort's splits. They belong to the cohort, so every method is scored on the same ones."""

import re
from dataclasses import dataclass

import numpy as np

from omicast.arrays import Array
from omicast.cohort.outcome import Outcome
from omicast.cohort.samples import Samples
from omicast.cohort.schema import Cohort, Validation
from omicast.cohort.study_columns import planned_sheet
from omicast.errors import InputError
from omicast.methods.base import AS_PUBLISHED, HELD_OUT
from omicast.stats.folds import assign_folds, deal

DEFAULT_FOLDS = 5
MIN_STUDIES = 3
MIN_TRAINING_DONORS = 4
RANDOM_PARTITION = re.compile(r"(?<![a-z])(k?fold|cv|split|partition)(s|id)?(?![a-z])", re.IGNORECASE)
"""Matches the header of a `leave_out` column that holds fixed cross-validation folds."""


@dataclass(frozen=True)
class Split:
    repeat: int
    fold: int
    train: Array
    test: Array
    group: str = ""
    """The name of what is left out, under `leave_out`."""

    def __str__(self) -> str:
        return f"with '{self.group}' left out" if self.group else f"in fold {self.fold} of repeat {self.repeat}"


@dataclass(frozen=True)
class Splits:
    by_protocol: dict[str, list[Split]]
    summary: str
    """How samples are held out, as a phrase."""
    notes: list[str]
    folds_are_studies: bool = False
    """Whether each held-out fold is a study, site or other population of its own, and not a random part."""


def expected_splits(cohort: Cohort) -> int:
    """About how many splits there will be, from the sheet alone, for sharing them out among jobs."""
    validation = cohort.validation
    if validation.split or validation.test_fraction:
        return validation.repeats
    column = validation.leave_out or (cohort.batch if _unspecified(validation) else None)
    if column and (sheet := planned_sheet(cohort)):
        tables = max(len(layer.files) for layer in cohort.layers.values())
        groups = len(set(sheet.labels(column)) - {""}) if sheet.has(column) else tables
        if validation.leave_out or groups >= MIN_STUDIES:
            return max(groups, 1)
    return (validation.folds or DEFAULT_FOLDS) * validation.repeats


def _unspecified(validation: Validation) -> bool:
    kinds = (validation.folds, validation.split, validation.leave_out, validation.test_fraction)
    return not any(kinds) and validation.repeats == 1


def make_splits(samples: Samples, validation: Validation) -> Splits:
    """The honest splits, and those of the published protocols, which ignore donors and studies."""
    donors, strangers, notes = samples.donors, np.arange(len(samples.ids)), list[str]()
    outcomes = list(samples.outcomes.values())
    leading = next((one for kind in ("class", "survival") for one in outcomes if one.kind == kind), outcomes[0])
    by_study = _unspecified(validation) and len(set(samples.batches) - {""}) >= MIN_STUDIES
    if validation.split:
        given = Split(1, 1, np.flatnonzero(samples.groups == "train"), np.flatnonzero(samples.groups == "test"))
        honest, published = _without_test_donors([given], samples, notes), [given]
        summary = f"the given split into {len(honest[0].train):,} training and {len(given.test):,} test samples"
    elif validation.leave_out or by_study:
        groups = samples.batches if by_study else samples.groups
        left_out = [
            Split(1, fold, np.flatnonzero(groups != group), np.flatnonzero(groups == group), group)
            for fold, group in enumerate(sorted(set(groups.tolist()) - {""}), 1)
        ]
        honest = _without_test_donors(left_out, samples, notes)
        published = _cross_validation(strangers, leading, validation, [])
        summary = f"leaving out each {validation.leave_out or 'batch'} in turn ({len(honest)} in all)"
    elif fraction := validation.test_fraction:
        honest, published = (_random_splits(who, leading, validation, fraction) for who in (donors, strangers))
        summary = f"{len(honest)} stratified random split{'s' * (len(honest) > 1)} with {fraction:.0%} held out"
    else:
        honest = _cross_validation(donors, leading, validation, notes)
        published = _cross_validation(strangers, leading, validation, [])
        summary = f"stratified {honest[-1].fold}-fold cross-validation"
        summary += f", repeated {validation.repeats} times" if validation.repeats > 1 else ""
    if problems := [problem for outcome in outcomes if (problem := _unusable(honest, outcome, donors))]:
        raise InputError(*problems)
    folds_are_studies = by_study or bool(validation.leave_out and not RANDOM_PARTITION.search(validation.leave_out))
    return Splits({HELD_OUT.name: honest, AS_PUBLISHED: published}, summary, notes, folds_are_studies)


def _cross_validation(donors: Array, outcome: Outcome, validation: Validation, notes: list[str]) -> list[Split]:
    folds = validation.folds or DEFAULT_FOLDS
    groups = {f"the class '{name}'": outcome.codes == code for code, name in enumerate(outcome.classes)}
    groups = groups or ({"the event": outcome.events} if outcome.kind == "survival" else {"a value": outcome.known})
    size, rarest = min((len(np.unique(donors[rows])), name) for name, rows in groups.items() if rows.any())
    if size < folds:
        folds = max(size, 2)
        notes.append(f"Only {size} donors have {rarest} of '{outcome.name}', so there are {folds} folds.")
    splits = []
    for repeat in range(1, validation.repeats + 1):
        fold_of = assign_folds(donors, outcome.strata, folds, np.random.default_rng([validation.seed, repeat]))
        splits += [
            Split(repeat, fold, np.flatnonzero(fold_of != part), np.flatnonzero(fold_of == part))
            for fold, part in enumerate(np.unique(fold_of), 1)
        ]
    return splits


def _random_splits(donors: Array, outcome: Outcome, validation: Validation, fraction: float) -> list[Split]:
    splits = []
    for repeat in range(1, validation.repeats + 1):
        rng = np.random.default_rng([validation.seed, repeat])
        part = deal(donors, outcome.strata, np.array([1 - fraction, fraction]), rng)
        splits.append(Split(repeat, 1, np.flatnonzero(part == 0), np.flatnonzero(part == 1)))
    return splits


def _without_test_donors(splits: list[Split], samples: Samples, notes: list[str]) -> list[Split]:
    kept, lost = [], set[str]()
    for split in splits:
        both_sides = np.isin(samples.donors[split.train], samples.donors[split.test])
        lost.update(samples.ids[split.train[both_sides]].tolist())
        kept.append(Split(split.repeat, split.fold, split.train[~both_sides], split.test, split.group))
    if lost:
        notes.append(f"Samples kept out of training where their donor is being tested: {len(lost):,}.")
    return kept


def _unusable(splits: list[Split], outcome: Outcome, donors: Array) -> str:
    """Why these splits cannot score this outcome, or nothing."""
    start = f"Outcome '{outcome.name}':"
    if not any(outcome.known[split.test].any() for split in splits):
        return f"{start} no test sample has a value. Check the sheet and 'validation'."
    for code, name in enumerate(outcome.classes):
        if len(np.unique(donors[outcome.codes == code])) == 1:
            return (
                f"{start} only one donor has the class '{name}', so it cannot be both learned and tested. "
                "Merge it or leave it out by listing 'classes'."
            )
    for split in splits:
        rows = split.train[outcome.known[split.train]]
        if (count := len(np.unique(donors[rows]))) < MIN_TRAINING_DONORS:
            lack = f"only {count} training donors have a value, and {MIN_TRAINING_DONORS} are needed"
        elif outcome.take(rows).varies:
            continue
        elif outcome.kind == "survival":
            lack = "no training sample has the event"
        else:
            lack = f"all training samples have one {'class' if outcome.classes else 'value'}"
        return f"{start} {split}, {lack}. Add samples, or choose another 'validation'."
    return ""
