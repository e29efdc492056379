"""Finds an undeclared column of the sheet whose small groups share a molecular profile."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from omicast.arrays import Array
from omicast.cohort.samples import Samples
from omicast.cohort.technical_columns import blank_placeholders, split_words
from omicast.stats.group_similarity import build_spline_basis, measure_explained_variance, measure_group_similarity
from omicast.stats.sample_profiles import Profiles, normalise_rows

FALSE_DETECTION_RATE = 0.002
"""The nominal probability of inferring any column where none has a group effect."""
NAMED_FALSE_DETECTION_RATE = 0.05
"""The same for the columns whose header matches `DONOR_HEADER`, which are likely to have one."""
DONOR_HEADER = re.compile(
    r"(\w+ )*((patient|donor|subject|individual|participant|person|animal|mouse|family|twin|household|litter|cage)"
    r" ?(id|no|number|code|barcode)?|(u?subj|pt|pat|case) ?id)"
)
PERSON_WORDS = re.compile(r"patient|donor|subj|individual|participant")
MIN_GROUPS = 5
MIN_ARBITRARY_GROUPS = 8
"""The minimum unless the header matches `DONOR_HEADER`, or the groups are balanced and each has one outcome."""
MIN_UNBALANCED_GROUPS = 10
SMALL_GROUP_SIZE = 8
MAX_GROUP_SIZE = 30
"""Groups larger than `SMALL_GROUP_SIZE` are small if there are at least twice as many groups, up to this size."""
MAX_GROUP_FRACTION = 1 / 3
MIN_NESTED_FRACTION = 0.9
MIN_DUPLICATE_FRACTION = 0.9
COVARIATE_KNOTS = 2
MAX_REGRESSOR_COLUMNS = 60


def find_donor_column(
    samples: Samples,
    layers: Mapping[str, Profiles],
    duplicate_groups: Array,
    excluded_headers: Collection[str],
    seed: int,
) -> tuple[str, Array] | None:
    """Return the header of the best column that groups `samples.donors` further, and its label per sample.

    `duplicate_groups` is `samples.donors` with the duplicates also merged. An empty label is in no group.
    """
    columns = {header: blank_placeholders(labels) for header, labels in samples.undeclared_columns.items()}
    candidates = {}
    for header, labels in columns.items():
        nested_labels = _nest_labels(labels, samples.donors)
        if header not in excluded_headers and _names_few_donors(header, nested_labels, samples):
            return header, nested_labels
        if header not in excluded_headers and _has_small_groups(header, nested_labels, samples):
            candidates[header] = nested_labels
    layers = {name: profiles for name, profiles in layers.items() if profiles.vectors.size}
    if not candidates or not layers:
        return None
    named_count = sum(map(_is_donor_header, candidates))
    levels = {}
    for header in candidates:
        if _is_donor_header(header):
            levels[header] = NAMED_FALSE_DETECTION_RATE / (named_count * len(layers))
        else:
            levels[header] = FALSE_DETECTION_RATE / ((len(candidates) - named_count) * len(layers))
    z_scores = _test_columns(candidates, columns, samples, samples.donors, layers, levels, seed)
    # Duplicates share every value of the sheet, so they alone can make a column such as age significant.
    doubtful = {
        header: _nest_labels(candidates[header], duplicate_groups)
        for header in z_scores
        if 0
        < _measure_duplicate_fraction(candidates[header], samples.donors, duplicate_groups)
        < MIN_DUPLICATE_FRACTION
        and not _is_donor_header(header)
    }
    confirmed = _test_columns(doubtful, columns, samples, duplicate_groups, layers, levels, seed) if doubtful else {}
    headers = [header for header in z_scores if header not in doubtful or header in confirmed]
    if not headers:
        return None
    # A measurement that is constant within donors is significant too, but the donor column subdivides it.
    finest_headers = [
        header for header in headers if not any(_is_coarser(candidates[header], candidates[other]) for other in headers)
    ]
    best = max(
        [header for header in headers if _is_donor_header(header)] or finest_headers or headers,
        key=lambda header: (not _has_fractions(candidates[header]), z_scores[header]),
    )
    return best, candidates[best]


def _is_coarser(labels: Array, other_labels: Array) -> bool:
    """Return whether `labels` join all the pairs of samples that `other_labels` join, and more."""
    is_labelled = (labels != "") & (other_labels != "")
    shared_pair_count = _count_pairs(labels[is_labelled], other_labels[is_labelled])
    return _count_pairs(labels[labels != ""]) > shared_pair_count == _count_pairs(other_labels[other_labels != ""])


def _count_pairs(*label_arrays: Array) -> int:
    """Return the number of pairs of samples that agree in all of `label_arrays`."""
    codes = np.column_stack([np.unique(labels, return_inverse=True)[1] for labels in label_arrays])
    sizes = np.unique(codes, axis=0, return_counts=True)[1]
    return int(sizes @ (sizes - 1)) // 2


def _has_fractions(labels: Array) -> bool:
    numbers = _parse_numbers(labels)
    return numbers is not None and bool((numbers % 1 > 0).any())


def _is_donor_header(header: str) -> bool:
    return DONOR_HEADER.fullmatch(split_words(header)) is not None


def _names_few_donors(header: str, labels: Array, samples: Samples) -> bool:
    """Return whether a column such as `patient` has too few groups to test, each with one value of an outcome."""
    if not _is_donor_header(header) or not PERSON_WORDS.search(split_words(header)):
        return False
    group_count = len(np.unique(labels[labels != ""]))
    return group_count < min(MIN_GROUPS, len(np.unique(samples.donors[labels != ""]))) and any(
        group_count > max(len(outcome.classes), 2) and _is_constant_within(outcome.values, labels)
        for outcome in samples.outcomes.values()
    )


def _nest_labels(labels: Array, donors: Array) -> Array:
    """Return one label for all samples of a donor, or none if they disagree, so that groups cannot chain.

    A column that divides many donors, such as the visit, gets no labels at all.
    """
    labels_by_donor: dict[int, set[str]] = {}
    for donor, label in zip(donors.tolist(), labels.tolist(), strict=True):
        if label:
            labels_by_donor.setdefault(donor, set()).add(label)
    nested = {donor: min(values) for donor, values in labels_by_donor.items() if len(values) == 1}
    if len(nested) < MIN_NESTED_FRACTION * len(labels_by_donor):
        return np.full(len(labels), "")
    return np.array([nested.get(donor, "") for donor in donors.tolist()])


def _has_small_groups(header: str, labels: Array, samples: Samples) -> bool:
    donor_labels = labels[np.unique(samples.donors, return_index=True)[1]]
    sizes = np.unique(donor_labels[donor_labels != ""], return_counts=True)[1]
    if len(sizes) < MIN_GROUPS or not 1 < sizes.max() <= MAX_GROUP_FRACTION * len(donor_labels):
        return False
    if _is_donor_header(header):
        return True
    is_balanced = sizes.max() <= min(2 * np.median(sizes), MAX_GROUP_SIZE)
    is_complete = sizes.sum() >= MIN_NESTED_FRACTION * len(donor_labels)
    has_donor_sizes = is_complete and (is_balanced or len(sizes) >= MIN_UNBALANCED_GROUPS)
    if has_donor_sizes and any(_is_constant_within(outcome.values, labels) for outcome in samples.outcomes.values()):
        # Unlike a plate or a site, a donor with many samples has one outcome.
        return True
    typical_size = np.median(np.repeat(sizes, sizes))
    return len(sizes) >= MIN_ARBITRARY_GROUPS and bool(
        typical_size <= np.clip(len(sizes) / 2, SMALL_GROUP_SIZE, MAX_GROUP_SIZE)
    )


def _is_constant_within(values: Array, labels: Array) -> bool:
    is_known = ~np.isnan(values) & (labels != "")
    return bool(is_known.any()) and _count_pairs(labels[is_known], values[is_known]) == _count_pairs(labels[is_known])


def _measure_duplicate_fraction(labels: Array, donors: Array, duplicate_groups: Array) -> float:
    """Return the fraction of the pairs of donors with equal `labels` that are duplicates."""
    rows = np.unique(donors, return_index=True)[1]
    rows = rows[labels[rows] != ""]
    return _count_pairs(labels[rows], duplicate_groups[rows]) / _count_pairs(labels[rows])


def _test_columns(
    candidates: Mapping[str, Array],
    columns: Mapping[str, Array],
    samples: Samples,
    donors: Array,
    layers: Mapping[str, Profiles],
    levels: Mapping[str, float],
    seed: int,
) -> dict[str, float]:
    """Return the largest z-score of each of the `candidates` that is significant at its level in some layer."""
    declared_regressors = _build_declared_regressors(samples)
    column_regressors = {header: _build_column_regressor(header, labels, samples) for header, labels in columns.items()}
    codes_by_header = {header: _encode_in_order(labels) for header, labels in candidates.items()}
    z_scores: dict[str, float] = {}
    for profiles in layers.values():
        rows, vectors = _average_by_donor(profiles, donors)
        if len(rows) <= MIN_GROUPS:
            continue
        explained = {
            header: measure_explained_variance(vectors, regressor[rows])
            for header, regressor in column_regressors.items()
            if regressor.shape[1]
        }
        ranked_headers = sorted(explained, key=lambda header: -explained[header])
        for header, codes in codes_by_header.items():
            is_labelled = codes[rows] >= 0
            tested_rows = rows[is_labelled]
            group_count = len(np.unique(codes[tested_rows]))
            if group_count < MIN_GROUPS or group_count == len(tested_rows):
                continue
            regressors = [regressor[tested_rows] for regressor in declared_regressors]
            # Regressors that are constant within donors would absorb the donors if they were as many.
            remaining_columns = min(group_count // 3, MAX_REGRESSOR_COLUMNS)
            for other in ranked_headers:
                if other != header and column_regressors[other].shape[1] <= remaining_columns:
                    regressors.append(column_regressors[other][tested_rows])
                    remaining_columns -= column_regressors[other].shape[1]
            rng = np.random.default_rng(seed)
            level = levels[header]
            result = measure_group_similarity(vectors[is_labelled], codes[tested_rows], regressors, level, rng)
            if result.p_value <= level:
                z_scores[header] = max(result.z_score, z_scores.get(header, 0.0))
    return z_scores


def _average_by_donor(profiles: Profiles, donors: Array) -> tuple[Array, Array]:
    """Return the first sample and the mean profile of each donor that has a profile."""
    rows = np.flatnonzero(profiles.indices >= 0)
    rows = rows[profiles.vectors.any(axis=1)[profiles.indices[rows]]]
    first_indices, donor_indices = np.unique(donors[rows], return_index=True, return_inverse=True)[1:]
    sums = profiles.vectors[profiles.indices[rows[first_indices]]]
    for index in np.setdiff1d(np.arange(len(rows)), first_indices):
        sums[donor_indices[index]] += profiles.vectors[profiles.indices[rows[index]]]
    return rows[first_indices], normalise_rows(sums)


def _build_declared_regressors(samples: Samples) -> list[Array]:
    regressors = [_encode_one_hot(samples.batches)]
    for outcome in samples.outcomes.values():
        if outcome.kind == "class":
            regressors.append(outcome.one_hot)
        else:
            regressors += [build_spline_basis(outcome.values, COVARIATE_KNOTS), outcome.events[:, None]]
    return regressors


def _build_column_regressor(header: str, labels: Array, samples: Samples) -> Array:
    """Return the indicators of a column of large groups, a spline of other numbers, or else no columns."""
    level_count = len(np.unique(labels))
    has_small_groups = _has_small_groups(header, labels, replace(samples, donors=np.arange(len(labels))))
    if not has_small_groups and level_count <= min(MAX_REGRESSOR_COLUMNS, len(labels) // 3):
        return _encode_one_hot(labels)
    numbers = _parse_numbers(labels)
    if numbers is None:
        return np.zeros((len(labels), 0))
    return build_spline_basis(numbers, COVARIATE_KNOTS)


def _encode_one_hot(labels: Array) -> Array:
    return labels[:, None] == np.unique(labels)[1:]


def _parse_numbers(labels: Array) -> Array | None:
    """Return `labels` as numbers with NaN for blanks, or None if any is not a number."""
    try:
        numbers = np.array([float(label.replace(",", ".") or "nan") for label in labels.tolist()])
    except ValueError:
        return None
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _encode_in_order(labels: Array) -> Array:
    """Return each label's rank in numeric order, or else natural order (`P2` before `P10`); -1 for blanks."""
    levels = np.unique(labels[labels != ""])
    numbers = _parse_numbers(levels)
    if numbers is None:
        keys = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), level) for level in levels.tolist()]
        order = np.argsort(keys, kind="stable")
    else:
        order = np.argsort(numbers, kind="stable")
    ranks = {level: rank for rank, level in enumerate(levels[order].tolist())}
    return np.array([ranks.get(label, -1) for label in labels.tolist()])
