"""What a saved model records of the scale of its training layers and covariates."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np

from omicast.arrays import Array, at_random
from omicast.cohort.data import Data
from omicast.evaluation.layer_readers import find_layer_readers, find_steps
from omicast.stats.sample_scale import SampleScales, Tolerance
from omicast.steps.covariates import CovariateLayer
from omicast.steps.pipeline import Pipeline

MAX_SAMPLES = 2000
LEVEL_TAIL_SHARE = 0.05
SPREAD_TAIL_SHARE = 0.25
MAX_ORDINAL_LEVELS = 10


@dataclass(frozen=True)
class LayerScale:
    level: Tolerance
    log_spread: Tolerance | None


DEFAULT_LAYER_SCALE = LayerScale(Tolerance(0, -0.4, 0.4, 0.2, 0.2, 100), Tolerance(0, -0.1, 0.1, 0.2, 0.2, 100))
"""For models of omicast 0.1 and 0.2, which recorded no scale."""


@dataclass(frozen=True)
class CovariateScale:
    """The mean and standard deviation of the log magnitudes of a covariate's non-zero values."""

    log_mean: float
    log_deviation: float
    training_size: int
    valid_range: tuple[float, float] | None
    """Values within it are in the training unit however they are distributed, as grades and stages are."""

    @classmethod
    def fit(cls, values: Array) -> Self | None:
        logs = compute_log_magnitudes(values)
        if len(logs) < 2:
            return None
        levels = np.unique(values[~np.isnan(values)])
        is_ordinal = len(levels) <= min(MAX_ORDINAL_LEVELS, len(values) / 2)
        valid_range = (float(levels[0]), float(levels[-1])) if is_ordinal else None
        return cls(float(logs.mean()), float(logs.std(ddof=1)), len(logs), valid_range)

    @classmethod
    def from_moments(cls, mean: float, deviation: float) -> Self | None:
        """A log-normal approximation, for models of omicast 0.1 and 0.2."""
        if abs(mean) <= deviation:
            return None
        log_variance = np.log1p((deviation / mean) ** 2)
        valid_range = (mean - 3 * deviation, mean + 3 * deviation)
        return cls(np.log(abs(mean)) - log_variance / 2, np.sqrt(log_variance), 100, valid_range)


def compute_log_magnitudes(values: Array) -> Array:
    return np.log(np.abs(values[np.isfinite(values) & (values != 0)]))


@dataclass(frozen=True)
class ScaleReferences:
    layers: dict[str, LayerScale] = field(default_factory=dict)
    covariates: dict[str, CovariateScale] = field(default_factory=dict)

    @classmethod
    def fit(cls, pipelines: Mapping[str, Pipeline], data: Data) -> Self:
        references = cls()
        for layer, reader in find_layer_readers(pipelines).items():
            rows = at_random(np.flatnonzero(data.layers[layer].present), MAX_SAMPLES)
            values = reader.aligned(Data({layer: data.layers[layer].take(rows)}, rows), layer)
            scales = SampleScales.measure(values, reader.means_[layer], reader.deviations_[layer])
            if level := Tolerance.fit(scales.levels, LEVEL_TAIL_SHARE):
                references.layers[layer] = LayerScale(level, Tolerance.fit(scales.log_spreads, SPREAD_TAIL_SHARE))
        for step in find_steps(pipelines, CovariateLayer):
            for covariate, levels in step.levels_.items():
                if not len(levels) and (scale := CovariateScale.fit(data.covariates[covariate])):
                    references.covariates[covariate] = scale
        return references

    def to_tree(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> Self:
        references = cls()
        for layer, scale in tree.get("layers", {}).items():
            log_spread = Tolerance(**scale["log_spread"]) if scale["log_spread"] else None
            references.layers[layer] = LayerScale(Tolerance(**scale["level"]), log_spread)
        for covariate, scale in tree.get("covariates", {}).items():
            references.covariates[covariate] = CovariateScale(**scale)
        return references
