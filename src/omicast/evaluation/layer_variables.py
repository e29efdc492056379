"""The non-molecular variables that a layer itself reveals: ancestry, and how each sample was measured."""

from collections.abc import Iterator

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Stored
from omicast.cohort.genotypes import StoredGenotypes
from omicast.cohort.layer_file import StoredLayer
from omicast.stats.components import principal_components, variable_features
from omicast.stats.conditional_test import standardize_columns
from omicast.stats.nuisance_basis import Variable

ANCESTRY = "ancestry"
LAYER_PRESENCE = "which layers a sample has"
MISSING_VALUES = "the pattern of missing values"
DEPTH = "sequencing depth"
MIN_MISSING_FRACTION_RANGE = 0.2
MIN_DEPTH_RATIO = 2.0
"""Both between the 10th and 90th percentiles. A smaller spread can be the footprint of the signal itself."""
MIN_BLOCK_SIDE = 5
"""The same features are missing by design, not by detection, if at least this many are, in this many samples."""
MAX_COMPONENTS = 10
MARKERS_PER_COMPONENT = 20
"""With fewer, a component would follow single variants."""
MIN_ANCESTRY_SAMPLES = 20


def compute_layer_variables(layer: Stored, rows: Array) -> Iterator[Variable]:
    """Yield the variables of one layer. `rows` holds each sample's row in it, or -1 for a sample that lacks it."""
    is_present = rows >= 0
    if not is_present.any():
        return
    yield Variable(LAYER_PRESENCE, np.where(is_present, "present", "absent"))
    for components in _compute_ancestry_components(layer):
        values = components[rows]
        values[~is_present] = np.nan
        yield Variable(ANCESTRY, values)
    if isinstance(layer, StoredGenotypes):
        return
    is_missing = np.isnan(layer.values)
    candidates = [(MISSING_VALUES, is_missing.mean(axis=1), MIN_MISSING_FRACTION_RANGE)]
    if layer.kind == "counts" and layer.log_scales is not None:
        candidates.append((DEPTH, -np.log(layer.log_scales), np.log(MIN_DEPTH_RATIO)))
    for name, values, min_range in candidates:
        if np.ptp(np.quantile(values[rows[is_present]], [0.1, 0.9])) > min_range:
            yield Variable(name, np.where(is_present, values[rows], np.nan))
    if is_missing.any():
        yield Variable(MISSING_VALUES, np.where(is_present, _label_missing_blocks(is_missing)[rows], "none"))


def _label_missing_blocks(is_missing: Array) -> Array:
    """Return one label for all rows that lack the same block of features, and `none` for the other rows."""
    code_by_pattern: dict[bytes, int] = {}
    patterns = (row.tobytes() for row in np.packbits(is_missing, axis=1))
    codes = np.array([code_by_pattern.setdefault(pattern, len(code_by_pattern)) for pattern in patterns])
    is_block = np.minimum(np.bincount(codes)[codes], is_missing.sum(axis=1)) >= MIN_BLOCK_SIDE
    return np.where(is_block, codes.astype(np.str_), "none")


def _compute_ancestry_components(layer: Stored) -> list[Array]:
    """Return each component that shows structure as a vector, and the other components as one matrix."""
    if len(layer.ids) < MIN_ANCESTRY_SAMPLES:
        return []
    if isinstance(layer, StoredLayer):
        return _compute_dosage_components(layer.values) if _holds_allele_counts(layer) else []
    from omicast.genetics.ancestry import ancestry
    from omicast.genetics.packed import decode

    all_indices = np.arange(len(layer.ids))
    result = ancestry(layer.packed, layer.autosomal, all_indices)
    if not result.components.size:
        return _compute_dosage_components(decode(layer.packed, result.markers, all_indices).T)
    return [*result.components.T[: result.supported], result.components[:, result.supported :]]


def _holds_allele_counts(layer: StoredLayer) -> bool:
    def list_levels(values: Array) -> set[float]:
        return set(np.unique(values[~np.isnan(values)]).tolist())

    # The first row settles it for a continuous layer.
    is_candidate = layer.kind == "numeric" and list_levels(layer.values[0]) <= {0, 1, 2}
    return is_candidate and list_levels(layer.values) == {0, 1, 2}


def _compute_dosage_components(dosages: Array) -> list[Array]:
    component_count = min(dosages.shape[1] // MARKERS_PER_COMPONENT, MAX_COMPONENTS)
    if not component_count:
        return []
    components = principal_components(standardize_columns(variable_features(dosages)), component_count)[0]
    return [components[:, 0].astype(np.float64), components[:, 1:].astype(np.float64)]
