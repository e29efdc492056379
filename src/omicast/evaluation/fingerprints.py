"""Sketches of a model's training samples, which identify them after rounding, renormalisation or loss of features."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from omicast.arrays import Array, at_random, evenly
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.evaluation.layer_readers import find_genotype_layers, find_layer_readers
from omicast.stats.sketch import Sketcher, Sketches
from omicast.stats.sketch_index import EXACT_SHARED_STRATUM, SearchResult, SketchIndex
from omicast.steps.pipeline import Pipeline
from omicast.steps.variant_panel import VariantPanel, read_copies
from omicast.threads import blocks

DISCLOSURE = (
    "a 512-bit fingerprint per training sample and layer, which confirms that a given sample was in training, "
    "reveals which samples are similar, and lets the values of a sparse or small layer be estimated"
)
MAX_FIT_SAMPLES = 2000
BLOCK_SIZE = 2000
CANDIDATE_VARIANTS = 4096
MAX_VARIANTS = 1024

type RowReader = Callable[[Array], Array]
"""From row indices to those samples' values, in the model's feature order."""


class SketchedVariants(VariantPanel):
    """Common, non-palindromic variants across the genome, chosen regardless of the outcome."""

    def fit(self, data: Data, outcome: Outcome | None = None) -> Self:
        for layer, genotypes in data.genotypes.items():
            from omicast.genetics.packed import count_genotypes, mean_copies

            stored = genotypes.stored
            fileset_rows = np.unique(genotypes.people)
            candidates = evenly(np.flatnonzero(~stored.palindromic), CANDIDATE_VARIANTS)
            means = mean_copies(count_genotypes(stored.packed, candidates, [fileset_rows])[:, 0])
            rows = np.sort(candidates[np.argsort(np.abs(means - 1), kind="stable")[:MAX_VARIANTS]])
            self.remember(layer, stored, fileset_rows, {"row": rows})
        return self


@dataclass(frozen=True)
class LayerFingerprints:
    sketcher: Sketcher
    index: SketchIndex
    is_trained_on: dict[str, Array]
    """By outcome and indexed sample, whether its donor had that outcome in training."""
    panel: VariantPanel | None
    """The sketched variants of a genotype layer."""

    def to_tree(self) -> dict[str, Any]:
        return {
            "sketcher": {field.name: getattr(self.sketcher, field.name) for field in fields(Sketcher)},
            "index": vars(self.index),
            "is_trained_on": self.is_trained_on,
            "panel": vars(self.panel) if self.panel else None,
        }

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> Self:
        panel = SketchedVariants(**tree["panel"]) if tree["panel"] else None
        return cls(Sketcher(**tree["sketcher"]), SketchIndex(**tree["index"]), tree["is_trained_on"], panel)


@dataclass(frozen=True)
class TrainingMatches:
    by_outcome: dict[str, Array]
    """The mask of the samples that match a training sample in any layer."""
    is_comparable: Array
    """Whether any layer of a sample has enough of the sketched features."""
    is_equal: Array
    """Whether a sample equals a training sample in every comparable layer, even if by chance."""


def fit_fingerprints(
    pipelines: Mapping[str, Pipeline], data: Data, is_known: Mapping[str, Array]
) -> dict[str, LayerFingerprints]:
    """Fingerprint each layer that `pipelines` read. `is_known` marks, by outcome, the samples that have it."""
    donors = np.unique(data.donors, return_inverse=True)[1]
    is_trained_on = {outcome: np.isin(donors, donors[is_known[outcome]]) for outcome in pipelines}
    is_training_sample = np.any(list(is_trained_on.values()), axis=0)
    fingerprints = {}
    for layer in [*find_layer_readers(pipelines), *find_genotype_layers(pipelines)]:
        rows = np.flatnonzero(is_training_sample & _get_presence(data, layer))
        if len(rows) < 2:
            continue
        panel = None
        if layer in data.genotypes:
            panel = SketchedVariants().fit(Data({}, rows, genotypes={layer: data.genotypes[layer].take(rows)}))
        read_rows = _make_row_reader(pipelines, data, layer, panel)
        fit_rows = at_random(rows, MAX_FIT_SAMPLES)
        fit_values = read_rows(fit_rows)
        sketcher = Sketcher.fit(fit_values)
        if sketcher is None:
            continue
        bits = _sketch_rows(sketcher, read_rows, rows).bits
        # Sorting by the bits hides the order of the sample sheet.
        order = np.lexsort(bits.T)
        calibration = sketcher.sketch(fit_values, leave_one_out=True)
        index = SketchIndex.build(bits[order], donors[rows[order]], calibration, donors[fit_rows])
        flags = {outcome: mask[rows[order]] for outcome, mask in is_trained_on.items()}
        fingerprints[layer] = LayerFingerprints(sketcher, index, flags, panel)
    return fingerprints


def match_fingerprints(
    fingerprints: Mapping[str, LayerFingerprints], pipelines: Mapping[str, Pipeline], data: Data
) -> TrainingMatches:
    is_comparable = np.zeros(len(data), bool)
    is_different = np.zeros(len(data), bool)
    searches: list[tuple[LayerFingerprints, Array, SearchResult]] = []
    is_confirmed = np.zeros(len(data), bool)
    for layer, stored in fingerprints.items():
        rows = np.flatnonzero(_get_presence(data, layer))
        if len(rows):
            read_rows = _make_row_reader(pipelines, data, layer, stored.panel)
            result = stored.index.search(_sketch_rows(stored.sketcher, read_rows, rows))
            is_confirmed[rows] |= result.is_confirmed
            is_comparable[rows] |= result.is_conclusive
            is_different[rows] |= result.is_comparable & (result.strata < EXACT_SHARED_STRATUM)
            searches.append((stored, rows, result))
    masks = {outcome: np.zeros(len(data), bool) for outcome in pipelines}
    for stored, rows, result in searches:
        is_match = result.is_confirmed | stored.index.infer_probable_matches(result, is_confirmed[rows])
        for outcome, mask in masks.items():
            mask[rows] |= is_match & stored.is_trained_on[outcome][result.nearest]
    return TrainingMatches(masks, is_comparable, is_comparable & ~is_different)


def _get_presence(data: Data, layer: str) -> Array:
    if layer in data.genotypes:
        return data.genotypes[layer].present
    if layer in data.layers:
        return data.layers[layer].present
    return np.zeros(len(data), bool)


def _make_row_reader(
    pipelines: Mapping[str, Pipeline], data: Data, layer: str, panel: VariantPanel | None
) -> RowReader:
    if panel:
        genotypes = data.genotypes[layer]
        alignment = panel.locate_variants(genotypes.stored, layer)
        return lambda rows: read_copies(genotypes.take(rows), alignment, len(panel.features(layer)))
    reader = find_layer_readers(pipelines)[layer]

    def read_rows(rows: Array) -> Array:
        values = reader.aligned(Data({layer: data.layers[layer].take(rows)}, rows), layer)
        if reader.kinds_[layer] == "methylation":
            # M-values amplify the rounding error of a beta value near 0 or 1.
            return (1 + np.tanh(values * np.float32(np.log(2) / 2))) / 2
        return values

    return read_rows


def _sketch_rows(sketcher: Sketcher, read_rows: RowReader, rows: Array) -> Sketches:
    return Sketches.concatenate([sketcher.sketch(read_rows(rows[block])) for block in blocks(len(rows), BLOCK_SIZE)])
