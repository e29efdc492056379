"""Which model is best, and whether it beats the baselines, allowing for its having been picked as the best."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from omicast.evaluation.bootstrap import Estimate
from omicast.stats.heterogeneity import compute_interval_factor

HEADLINES = {"class": ("auc", "balanced_accuracy"), "number": ("r2",), "survival": ("c_index", "ibs")}
"""The metric that ranks the models: the first one that the test samples define."""
LOWER_IS_BETTER = frozenset({"brier", "rmse", "mae", "medae", "ibs"})
MIN_DONORS = 10
"""With fewer held-out donors, no test is made."""


@dataclass(frozen=True)
class Contrast:
    """How much better a model is than a baseline, with a 95% interval and a two-sided p-value."""

    gain: float
    low: float
    high: float
    p: float

    @property
    def better(self) -> bool:
        return self.low > 0

    @property
    def worse(self) -> bool:
        return self.high < 0


def best(models: Mapping[str, Estimate], metric: str) -> str:
    return max(models, key=lambda name: _sign(metric) * models[name].value)


def optimism(models: Mapping[str, Estimate], metric: str) -> float:
    """How much of the best score is expected to be the luck of being best (Efron's bootstrap optimism)."""
    draws = _sign(metric) * np.array([one.draws for one in models.values()])
    draws = draws[:, np.isfinite(draws).all(axis=0)]
    luck = draws - draws.mean(axis=1, keepdims=True)
    return max(float(luck[draws.argmax(axis=0), np.arange(draws.shape[1])].mean()), 0.0)


def contrasts(models: Mapping[str, Estimate], baseline: Estimate, metric: str) -> dict[str, Contrast]:
    """Each model against a baseline on the same draws. Intervals and p-values hold for all at once (max-t)."""
    gains = _sign(metric) * np.array([one.value - baseline.value for one in models.values()])
    draws = _sign(metric) * np.array([one.draws - baseline.draws for one in models.values()])
    draws = draws[:, np.isfinite(draws).all(axis=0)]
    errors = np.maximum(draws.std(axis=1), 1e-9)
    extremes = baseline.widen * np.abs((draws - draws.mean(axis=1, keepdims=True)) / errors[:, None]).max(axis=0)
    for index, model in enumerate(models.values()):
        errors[index] *= compute_interval_factor(model.jackknife_values - baseline.jackknife_values, errors[index] ** 2)
    margins = np.quantile(extremes, 0.95) * errors + 1e-9
    p_values = (1 + (extremes >= np.abs(gains / errors)[:, None] - 1e-6).sum(axis=1)) / (1 + len(extremes))
    return {
        name: Contrast(float(gain), float(gain - margin), float(gain + margin), float(p))
        for name, gain, margin, p in zip(models, gains, margins, p_values, strict=True)
    }


def _sign(metric: str) -> int:
    return -1 if metric in LOWER_IS_BETTER else 1
