"""Finds one sample under several ids, from the evidence of all layers.

A sample's duplicates are its nearest neighbours, followed by a gap in distance. Among unrelated samples, the log
ratio of successive distances is exponential with a scale that depends on the local dimension of the data. The
neighbours beyond the gap estimate that scale (the Hill estimator), which gives the gap a p-value. Evidence is minus
the logarithm of a p-value, and it is summed over layers.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from omicast.arrays import Array
from omicast.stats.sample_profiles import Profiles, normalise_rows
from omicast.stats.shared_information import SharedInformation
from omicast.threads import blocks

type Pair = tuple[int, int]

FALSE_MERGE_RATE = 0.01
"""The nominal false discovery rate, and so the probability that a cohort of unrelated samples has a pair merged."""
NEIGHBOUR_COUNT = 48
SHORT_WINDOW = 8
MAX_COPIES = 24
MIN_DISTINCT_SAMPLES = 4
MAX_GAP_RATIO = 0.8
"""The largest ratio of the distance before a gap to the distance after it."""
MAX_GROUP_GAP_RATIO = 2.0
"""Divided by a group's size, a further limit on that ratio: a larger group is more likely a subtype or a batch."""
MAX_KNOWN_GROUP_GAP_RATIO = 0.05
"""The limit for a group that is exactly one batch or class."""
REDEPOSIT_EVIDENCE = np.inf
EXACT_COPY_DISTANCE = 0.01
MIN_DISTANCE = 1e-5
"""The resolution of float32 cosine distances."""
MAX_UNRELATED_CORRELATION = 0.2
MAX_DISTANCES = 4_000_000
MAX_EXACT_SAMPLES = 4000
SKETCH_DIMENSION = 200
"""Above `MAX_EXACT_SAMPLES`, profiles are projected on this many random directions."""


@dataclass(frozen=True)
class _LayerEvidence:
    profiles: Profiles
    information: SharedInformation
    gap_evidence: dict[Pair, float]
    """By pair of profile rows, the smaller row first."""


def find_duplicate_samples(
    layers: Mapping[str, Profiles],
    groupings: Sequence[Array] = (),
    redeposits: Mapping[str, Iterable[Pair]] | None = None,
    genomes: Iterable[Array] = (),
) -> dict[Pair, str]:
    """Return the pairs of samples that are duplicates, each with the layer that gives the most evidence.

    Each array of `groupings` has a label per sample, such as its batch or class, that explains a cluster.
    `redeposits` has the pairs of samples that another search found in a layer.
    Each array of `genomes` has an integer per sample that identifies its genome, or -1 if it was not genotyped.
    """
    evidence_by_layer = {}
    candidates: set[Pair] = set()
    for name, profiles in layers.items():
        if profiles.vectors.size == 0:
            continue
        rows, first_samples = np.unique(profiles.indices, return_index=True)
        first_samples = first_samples[rows >= 0]
        gap_evidence = _find_gaps(profiles.vectors, [labels[first_samples] for labels in groupings])
        for pair in (redeposits or {}).get(name, ()):
            gap_evidence[_sort_pair(profiles.indices[list(pair)])] = REDEPOSIT_EVIDENCE
        evidence_by_layer[name] = _LayerEvidence(profiles, SharedInformation(profiles), gap_evidence)
        candidates.update(_sort_pair(first_samples[list(pair)]) for pair in gap_evidence)
    if not candidates:
        return {}
    # The evidence of the gaps is an upper bound that is cheap, and that few candidates pass.
    upper_bounds = {pair: sum(_get_gap_evidence(pair, evidence_by_layer).values()) for pair in sorted(candidates)}
    sample_count = len(next(iter(layers.values())).indices)
    genomes = list(genomes)
    evidence = {}
    layer_names = {}
    for pair in _select_significant(upper_bounds, sample_count):
        first, second = pair
        genomes_differ = any(min(ids[first], ids[second]) >= 0 and ids[first] != ids[second] for ids in genomes)
        evidence[pair], layer_names[pair] = _weigh_layers(pair, evidence_by_layer, sample_count, genomes_differ)
    return {pair: layer_names[pair] for pair in _select_significant(evidence, sample_count)}


def _sort_pair(indices: Array) -> Pair:
    return int(indices.min()), int(indices.max())


def _select_significant(evidence: Mapping[Pair, float], sample_count: int) -> list[Pair]:
    """Return the pairs that pass the Benjamini-Hochberg procedure for one test per sample.

    Only pairs of samples in no better pair count as discoveries, since the pairs of a group are not independent.
    """
    paired_samples: set[int] = set()
    discovery_count = 0
    lowest_passing = np.inf
    for pair in sorted(evidence, key=evidence.__getitem__, reverse=True):
        if paired_samples.isdisjoint(pair):
            discovery_count += 1
        paired_samples.update(pair)
        if evidence[pair] >= np.log(sample_count / FALSE_MERGE_RATE / discovery_count):
            lowest_passing = evidence[pair]
    return [pair for pair, value in evidence.items() if value >= lowest_passing]


def _get_gap_evidence(pair: Pair, layers: Mapping[str, _LayerEvidence]) -> dict[str, float]:
    rows_by_layer = {name: _sort_pair(layer.profiles.indices[list(pair)]) for name, layer in layers.items()}
    return {
        name: layers[name].gap_evidence[rows]
        for name, rows in rows_by_layer.items()
        if rows in layers[name].gap_evidence
    }


def _weigh_layers(
    pair: Pair, layers: Mapping[str, _LayerEvidence], sample_count: int, genomes_differ: bool
) -> tuple[float, str]:
    """Return the evidence that the samples in `pair` are duplicates, and the layer that gives most of it."""
    gap_evidence = _get_gap_evidence(pair, layers)
    required_evidence = np.log(sample_count / FALSE_MERGE_RATE)
    # A gap is tested once per sample, but a chance agreement can occur in any of the sample's pairs.
    log_partner_count = np.log(sample_count / 2)
    required_information = required_evidence + log_partner_count
    evidence = {}
    total_information = 0.0
    unrelated_rows = []
    has_exact_copy = False
    for name, layer in layers.items():
        first, second = _sort_pair(layer.profiles.indices[list(pair)])
        vectors = layer.profiles.vectors
        if first < 0 or first == second or not (vectors[first].any() and vectors[second].any()):
            continue
        correlation = float(vectors[first] @ vectors[second])
        if name in gap_evidence:
            if gap_evidence[name] == REDEPOSIT_EVIDENCE and not layer.information.is_discrete:
                # Ranks are not comparable between studies, and the search for redeposits uses hundreds of features.
                information = REDEPOSIT_EVIDENCE
            else:
                information = layer.information.measure_pair(first, second)
            evidence[name] = min(gap_evidence[name], information)
            total_information += information
            is_exact = correlation >= 1 - EXACT_COPY_DISTANCE and information >= 2 * required_information
            if is_exact and evidence[name] >= required_evidence and layer.profiles.kind != "cnv":
                has_exact_copy = True
        elif correlation < MAX_UNRELATED_CORRELATION:
            unrelated_rows += [(layer.information, first), (layer.information, second)]
    is_contradicted = genomes_differ or any(
        layer.measure_row(row) >= required_information for layer, row in unrelated_rows
    )
    # An exact copy of an informative profile leaks across a split even if the other layers are of two people.
    if not evidence or (is_contradicted and not has_exact_copy):
        return 0.0, ""
    return min(sum(evidence.values()), total_information - log_partner_count), max(evidence, key=evidence.__getitem__)


def _find_gaps(vectors: Array, groupings: Sequence[Array]) -> dict[Pair, float]:
    """Return the evidence of each pair of rows in which both rows have the other before a gap."""
    rows = np.flatnonzero(vectors.any(axis=1))
    if len(rows) < MIN_DISTINCT_SAMPLES:
        return {}
    neighbours, distances = _find_neighbours(vectors[rows])
    max_copies = max(min(MAX_COPIES, len(rows) // MIN_DISTINCT_SAMPLES), 2)
    group_sizes = np.arange(2, max_copies + 1)
    max_ratios = np.tile(np.minimum(MAX_GAP_RATIO, MAX_GROUP_GAP_RATIO / group_sizes), (len(rows), 1))
    for labels in groupings:
        max_ratios[_is_group_boundary(neighbours[:, : max_copies - 1], labels[rows])] = MAX_KNOWN_GROUP_GAP_RATIO
    evidence = _score_gaps(distances, max_ratios)
    # A neighbour has the evidence of the best gap anywhere after it.
    evidence = np.maximum.accumulate(evidence[:, ::-1], axis=1)[:, ::-1]
    directed = {
        (int(rows[index]), int(rows[neighbours[index, rank]])): float(evidence[index, rank])
        for index, rank in np.argwhere(evidence > 0)
    }
    return {
        (first, second): min(value, directed[second, first])
        for (first, second), value in directed.items()
        if first < second and (second, first) in directed
    }


def _find_neighbours(vectors: Array) -> tuple[Array, Array]:
    """Return each row's nearest rows and their cosine distances, nearest first."""
    row_count, feature_count = vectors.shape
    if row_count > MAX_EXACT_SAMPLES and feature_count > SKETCH_DIMENSION:
        directions = np.random.default_rng(0).standard_normal((feature_count, SKETCH_DIMENSION), np.float32)
        vectors = normalise_rows(vectors @ directions)
    neighbour_count = min(NEIGHBOUR_COUNT, row_count - 1)
    neighbours = np.empty((row_count, neighbour_count), np.int64)
    distances = np.empty((row_count, neighbour_count))
    for rows in blocks(row_count, MAX_DISTANCES // row_count):
        block = 1 - vectors[rows] @ vectors.T
        np.fill_diagonal(block[:, rows], np.inf)
        neighbours[rows] = np.argpartition(block, neighbour_count - 1, axis=1)[:, :neighbour_count]
        distances[rows] = np.take_along_axis(block, neighbours[rows], axis=1)
    order = np.argsort(distances, axis=1, kind="stable")
    distances = np.maximum(np.take_along_axis(distances, order, axis=1), MIN_DISTANCE)
    return np.take_along_axis(neighbours, order, axis=1), distances


def _score_gaps(distances: Array, max_ratios: Array) -> Array:
    """Return the evidence of the gap after each neighbour; 0 where its distance ratio exceeds `max_ratios`."""
    log_distances = np.log(distances)
    evidence = np.zeros(max_ratios.shape)
    for rank in range(max_ratios.shape[1]):
        gaps = log_distances[:, rank + 1] - log_distances[:, rank]
        beyond_gap = log_distances[:, rank + 1 :]
        # The short window serves samples in a cluster that has fewer members than `NEIGHBOUR_COUNT`.
        scores = np.maximum(
            _compute_hill_evidence(gaps, beyond_gap),
            _compute_hill_evidence(gaps, beyond_gap[:, :SHORT_WINDOW]) - np.log(2),
        )
        evidence[:, rank] = np.where(gaps >= -np.log(max_ratios[:, rank]), scores, 0)
    return evidence


def _compute_hill_evidence(gaps: Array, log_distances: Array) -> Array:
    """Return minus the log p-value of exponential `gaps` whose scale is estimated from sorted `log_distances`."""
    exceedances = log_distances[:, -1:] - log_distances[:, :-1]
    return exceedances.shape[1] * np.log1p(gaps / np.maximum(exceedances.sum(axis=1), MIN_DISTANCE))


def _is_group_boundary(neighbours: Array, labels: Array) -> Array:
    """Return whether each row and its neighbours up to each rank are all the rows with one of `labels`."""
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    group_sizes = np.arange(neighbours.shape[1]) + 2
    is_within_group = np.logical_and.accumulate(codes[neighbours] == codes[:, None], axis=1)
    return is_within_group & (group_sizes == sizes[codes, None]) & (labels != "")[:, None]
