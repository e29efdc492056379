"""Merges into one donor the samples that must not straddle a split: duplicates, relatives and undeclared donors."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from omicast.arrays import Array
from omicast.cohort.assemble import link_groups
from omicast.cohort.data import Stored
from omicast.cohort.genotypes import StoredGenotypes
from omicast.cohort.labels import some
from omicast.cohort.layer_file import StoredLayer
from omicast.cohort.samples import Samples
from omicast.cohort.schema import Cohort
from omicast.errors import InputError
from omicast.evaluation.donor_columns import find_donor_column
from omicast.evaluation.splits import make_splits
from omicast.stats.duplicate_samples import Pair, find_duplicate_samples
from omicast.stats.redeposits import redeposited
from omicast.stats.sample_profiles import Profiles, compute_profiles
from omicast.stats.shared_information import DISCRETE_KINDS


def merge_donors(cohort: Cohort, samples: Samples, layers: Mapping[str, Stored]) -> tuple[Samples, list[str]]:
    """Return `samples` with the merged donors, and a caution for each assumption."""
    profiles = {
        name: compute_profiles(layer.values, layer.kind, samples.layer_rows[name])
        for name, layer in layers.items()
        if isinstance(layer, StoredLayer)
    }
    pairs_by_layer = _find_related_pairs(samples, layers, profiles)
    cautions: list[str] = []
    if cohort.infers_donor:
        all_pairs = [pair for pairs in pairs_by_layer.values() for pair in pairs]
        samples, cautions = _merge_donor_columns(cohort, samples, profiles, all_pairs)
    for name, pairs in pairs_by_layer.items():
        donors, merged_pairs = _merge_pairs(samples.donors, pairs)
        samples = replace(samples, donors=donors)
        if merged_pairs:
            relation = "relatives or one person" if isinstance(layers[name], StoredGenotypes) else "one sample"
            ids = layers[name].ids[samples.layer_rows[name]]
            named_pairs = (f"{ids[first]} and {ids[second]}" for first, second in merged_pairs)
            cautions.append(
                f"In '{name}', these look like {relation} under two ids, so each pair counts as one donor and "
                f"shares a fold: {some(named_pairs, 5, width=800)}."
            )
    return samples, cautions


def _find_related_pairs(
    samples: Samples, layers: Mapping[str, Stored], profiles: Mapping[str, Profiles]
) -> dict[str, list[Pair]]:
    """Return, by layer, the pairs of samples that are relatives or duplicates."""
    pairs_by_layer: dict[str, list[Pair]] = {name: [] for name in layers}
    redeposits = {}
    genomes = []
    studies = samples.batches
    for name, layer in layers.items():
        rows = samples.layer_rows[name]
        if isinstance(layer, StoredGenotypes):
            pairs_by_layer[name] = _convert_to_samples(layer.relatives.tolist(), rows)
            genomes.append(np.where(rows >= 0, layer.genomes[rows], -1))
            continue
        studies = np.where((studies == "") & (rows >= 0), layer.studies[rows], studies)
        if layer.kind not in DISCRETE_KINDS:
            row_pairs = redeposited(layer.values, _get_row_studies(layer, rows, samples.batches))
            redeposits[name] = _convert_to_samples(row_pairs, rows)
    outcomes = samples.outcomes.values()
    classes = [np.where(outcome.known, outcome.codes.astype(np.str_), "") for outcome in outcomes if outcome.classes]
    for pair, name in find_duplicate_samples(profiles, [studies, *classes], redeposits, genomes).items():
        pairs_by_layer[name].append(pair)
    return pairs_by_layer


def _get_row_studies(layer: StoredLayer, rows: Array, batches: Array) -> Array:
    """Return the study of each row of `layer` or, if it has only one study, the batch."""
    if len(np.unique(layer.studies)) > 1:
        return layer.studies
    studies = np.zeros(len(layer.ids), batches.dtype)
    studies[rows[rows >= 0]] = batches[rows >= 0]
    return studies


def _convert_to_samples(row_pairs: list[Pair], rows: Array) -> list[Pair]:
    sample_by_row = {row: sample for sample, row in enumerate(rows.tolist())}
    return [
        (sample_by_row[first], sample_by_row[second])
        for first, second in row_pairs
        if first in sample_by_row and second in sample_by_row
    ]


def _merge_pairs(donors: Array, pairs: list[Pair]) -> tuple[Array, list[Pair]]:
    """Return `donors` with each of `pairs` merged, and the pairs that were not yet of one donor."""
    donors = donors.copy()
    merged_pairs = []
    for first, second in pairs:
        if donors[first] != donors[second]:
            donors[donors == donors[second]] = donors[first]
            merged_pairs.append((first, second))
    return donors, merged_pairs


def _merge_donor_columns(
    cohort: Cohort, samples: Samples, profiles: Mapping[str, Profiles], pairs: list[Pair]
) -> tuple[Samples, list[str]]:
    """Apply donor columns one at a time, so that a family column is tested on donors rather than on visits."""
    cautions = []
    tested_headers: list[str] = []
    seed = cohort.validation.seed
    while donor_column := find_donor_column(
        samples, profiles, _merge_pairs(samples.donors, pairs)[0], tested_headers, seed
    ):
        header, labels = donor_column
        tested_headers.append(header)
        donors = link_groups([samples.donors.astype(np.str_), labels])
        finding = f"Samples with the same '{header}' share a molecular profile"
        if cohort.trains and not _can_split(cohort, replace(samples, donors=_merge_pairs(donors, pairs)[0])):
            raise InputError(
                f"{finding}, so that column seems to identify donors, but grouping by it leaves too few donors to "
                "split. Add donors or change 'validation'. If it does not identify donors, set 'donor: none' or "
                "remove the column from the sheet."
            )
        samples = replace(samples, donors=donors, inferred_donor_columns=(*samples.inferred_donor_columns, header))
        if cohort.donor:
            override = "To override this, remove the column from the sheet."
        else:
            override = "Name the column under 'donor' to confirm this, or set 'donor: none' to override it."
        cautions.append(
            f"{finding}, so that column is assumed to identify donors or families, and each of its groups shares a "
            f"fold. {override}"
        )
    return samples, cautions


def _can_split(cohort: Cohort, samples: Samples) -> bool:
    try:
        make_splits(samples, cohort.validation)
    except InputError:
        return False
    return True
