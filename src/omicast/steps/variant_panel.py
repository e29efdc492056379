"""Steps that read chosen variants from packed genotypes, of the training chip or of another."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from omicast.arrays import Array, evenly
from omicast.cohort.data import Data, Layer
from omicast.cohort.genotypes import KIND, Genotypes, StoredGenotypes
from omicast.steps.base import Transformer

if TYPE_CHECKING:
    from omicast.genetics.alleles import Alignment

COLUMNS = ("chrom", "id", "pos", "counted", "other")
ANCHORS = 100
"""Variants that are remembered only to tell which strand another chip reports."""
DEFAULT_TRAINING_SIZE = 100
"""Assumed for models of omicast 0.1 and 0.2, whose panels lack `training_size`."""


@dataclass
class VariantPanel(Transformer):
    """Each panel becomes a layer of copies of the counted allele, with training means for what is missing."""

    panels_: dict[str, dict[str, Array]] = field(default_factory=dict)
    """Per layer: `COLUMNS`, and each variant's `row`, `mean` and `training_size`. The anchors come last."""
    about_: dict[str, dict[str, Array]] = field(default_factory=dict)
    """Per layer, what is known of each variant but the anchors: its `row`, at least."""

    def remember(self, layer: str, stored: StoredGenotypes, people: Array, about: dict[str, Array]) -> None:
        from omicast.genetics.packed import count_genotypes, mean_copies

        rows = np.concatenate([about["row"], evenly(np.arange(len(stored.packed)), ANCHORS)])
        variants = stored.variants[rows]
        means = mean_copies(count_genotypes(stored.packed, rows, [people])[:, 0]).astype(np.float32)
        columns = {name: np.array(variants[name].to_list()) for name in COLUMNS}
        self.panels_[layer] = columns | {"row": rows, "mean": means, "training_size": np.full(len(rows), len(people))}
        self.about_[layer] = about

    def features(self, layer: str) -> Array:
        return self.panels_[layer]["id"][: len(self.about_[layer]["row"])]

    def locate_variants(self, stored: StoredGenotypes, layer: str) -> Alignment:
        """Align the panel, anchors included, to a fileset."""
        from omicast.genetics.alleles import Matches, match_variants, resolve_strands

        panel = self.panels_[layer]
        variants = pl.DataFrame({name: panel[name].tolist() for name in COLUMNS})
        rows = panel["row"]
        if rows.max() < len(stored.packed) and stored.variants[rows].equals(variants):
            # A strand flip does not change the .bim line of a palindromic site, so frequencies are still tested.
            matches = Matches(rows, np.zeros(len(rows), bool), stored.palindromic[rows], has_consensus=True)
        else:
            matches = match_variants(variants, stored.variants)
        training_size = int(panel["training_size"][0]) if "training_size" in panel else DEFAULT_TRAINING_SIZE
        return resolve_strands(matches, panel["mean"], training_size, stored.packed, len(stored.ids))

    def aligned(self, data: Data, layer: str) -> Array:
        """Samples by the panel's variants; NaN where one is not called or not there."""
        variant_count = len(self.features(layer))
        if layer not in data.genotypes:
            return np.full((len(data), variant_count), np.nan, np.float32)
        genotypes = data.genotypes[layer]
        return read_copies(genotypes, self.locate_variants(genotypes.stored, layer), variant_count)

    def transform(self, data: Data) -> Data:
        layers = dict(data.layers)
        for name, panel in self.panels_.items():
            copies = self.aligned(data, name)
            missing = np.isnan(copies)
            np.copyto(copies, panel["mean"][: copies.shape[1]], where=missing)
            layers[name] = Layer(copies, self.features(name), KIND, ~missing.all(axis=1), self.about_[name])
        return replace(data, layers=dict(sorted(layers.items())))


def read_copies(genotypes: Genotypes, alignment: Alignment, variant_count: int) -> Array:
    """Samples by the first `variant_count` variants of `alignment`; NaN where a call is missing."""
    from omicast.genetics.packed import decode

    copies = np.full((len(genotypes.people), variant_count), np.nan, np.float32)
    columns = np.flatnonzero(alignment.rows[:variant_count] >= 0)
    decoded = decode(genotypes.stored.packed, alignment.rows[columns], genotypes.people[genotypes.present]).T
    copies[np.ix_(genotypes.present, columns)] = np.where(alignment.is_swapped[columns], 2 - decoded, decoded)
    return copies
