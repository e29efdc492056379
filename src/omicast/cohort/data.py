"""A set of samples as the methods see it: measurements, but no ids and no outcomes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from omicast.arrays import Array
from omicast.cohort.genotypes import Genotypes, StoredGenotypes
from omicast.cohort.layer_file import StoredLayer
from omicast.cohort.samples import Samples

type Stored = StoredLayer | StoredGenotypes


@dataclass(frozen=True)
class Layer:
    values: Array
    """Samples by features, float32; NaN where missing."""
    features: Array
    kind: str
    present: Array
    """Per sample: whether it has this layer at all."""
    about: dict[str, Array] = field(default_factory=dict)
    """Arrays, a value per feature, that one step leaves for a later one."""
    log_scales: Array | None = None
    """Per sample, as in `StoredLayer`. `None` once a step has transformed the values."""
    missing: Array | None = None
    """Samples by features: the values that `Prepare` imputed. `None` if there are none, and after `with_values`."""

    def take(self, rows: Array) -> Self:
        log_scales = None if self.log_scales is None else self.log_scales[rows]
        missing = None if self.missing is None else self.missing[rows]
        return replace(
            self, values=self.values[rows], present=self.present[rows], log_scales=log_scales, missing=missing
        )

    def keep(self, columns: Array) -> Self:
        about = {name: values[columns] for name, values in self.about.items()}
        values = self.values.take(columns, axis=1)
        missing = None if self.missing is None else self.missing.take(columns, axis=1)
        return replace(self, values=values, features=self.features[columns], about=about, missing=missing)


@dataclass(frozen=True)
class Data:
    layers: dict[str, Layer]
    donors: Array
    covariates: dict[str, Array] = field(default_factory=dict)
    derived: dict[str, Array] = field(default_factory=dict)
    """Arrays, a row per sample, that one step leaves for a later one."""
    cells: Array = field(default_factory=lambda: np.empty((0, 3), np.int64))
    """After a feature map: the channel, row and column of each column of `matrix()`."""
    genotypes: dict[str, Genotypes] = field(default_factory=dict)
    """Still packed. A scan adds the variants that it chooses to `layers`, under the same name."""
    batches: Array = field(default_factory=lambda: np.empty(0, np.str_))
    """Text per sample, empty where unknown; no values at all in a cohort without `batch`."""
    gene_sets: Mapping[str, Collection[str]] = field(default_factory=dict)
    """The symbols in each set. Only methods that declare `reads_genes` get these and the patterns, and only to fit."""
    gene_patterns: Mapping[str, str | None] = field(default_factory=dict)
    """Per layer, its `gene_pattern`."""

    @property
    def names(self) -> list[str]:
        return sorted(self.layers.keys() | self.genotypes.keys())

    def __len__(self) -> int:
        return len(self.donors)

    def take(self, rows: Array) -> Self:
        return replace(
            self,
            layers={name: layer.take(rows) for name, layer in self.layers.items()},
            donors=self.donors[rows],
            covariates={name: values[rows] for name, values in self.covariates.items()},
            derived={name: values[rows] for name, values in self.derived.items()},
            genotypes={name: one.take(rows) for name, one in self.genotypes.items()},
            batches=self.batches[rows] if len(self.batches) else self.batches,
        )

    def with_values(self, values: Mapping[str, Array]) -> Self:
        """The same samples and features, with new values for each layer."""
        layers = {
            name: replace(layer, values=values[name], log_scales=None, missing=None)
            for name, layer in self.layers.items()
        }
        return replace(self, layers=layers)

    def matrix(self) -> Array:
        """All layers side by side."""
        nothing = np.empty((len(self), 0), np.float32)
        return np.hstack([nothing, *(layer.values for layer in self.layers.values())])


def align_layer(stored: StoredLayer, rows: Array) -> Layer:
    """Return the layer with one sample per element of `rows`, an index into `stored` or -1 for an absent sample."""
    values = stored.values[rows]
    values[rows < 0] = np.nan
    log_scales = None if stored.log_scales is None else stored.log_scales[rows]
    return Layer(values, stored.features, stored.kind, rows >= 0, log_scales=log_scales)


def join_layers(samples: Samples, stored: Mapping[str, Stored]) -> Data:
    """Give every sample its row of each layer."""
    layers, genotypes = {}, {}
    for name, one in sorted(stored.items()):
        rows = samples.layer_rows[name]
        if isinstance(one, StoredGenotypes):
            genotypes[name] = Genotypes(one, rows)
            continue
        layers[name] = align_layer(one, rows)
    batches = samples.batches if (samples.batches != "").any() else samples.batches[:0]
    return Data(layers, samples.donors, samples.covariates, genotypes=genotypes, batches=batches)
