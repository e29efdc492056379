"""How much the variance between left-out studies inflates the standard error of a pooled estimate."""

import numpy as np

from omicast.arrays import Array

PRECISION_GRID = np.geomspace(1e-5, 1, 600)
"""Values of 1 / H², the sampling variance as a fraction of the total variance."""
MIN_PRIOR_STUDY_COUNT = 3
NORMAL_QUANTILE = 1.959964


def compute_variance_ratio(jackknife_values: Array, sampling_variance: float) -> tuple[float, int]:
    """Return the ratio of the variance between studies to `sampling_variance`, and the number of studies.

    Parameters
    ----------
    jackknife_values
        Shape (n_studies,): the pooled estimate without each study; NaN where that is undefined.
    sampling_variance
        The variance of the pooled estimate that the sampling of donors explains.
    """
    values = jackknife_values[np.isfinite(jackknife_values)]
    study_count = len(values)
    if study_count < 2 or not sampling_variance > 1e-18:
        return 0.0, 0
    ratio = float((study_count - 1) * values.var() / sampling_variance)
    if study_count > 2:
        # Each study trains the models that the others test, which correlates their scores by 1 / (study_count - 1).
        ratio *= (study_count - 1) / (study_count - 2)
    return ratio, study_count


def compute_inflation_quantiles(variance_ratio: float, study_count: int, probabilities: Array) -> Array:
    """Return posterior quantiles of H, the total standard error divided by the sampling standard error.

    The prior is uniform on 1 / H, or on 1 / H² for two studies. It has no scale, so it serves every metric. With
    large heterogeneity the pooled estimate then has the tails of Student's t with `study_count` degrees of freedom.
    """
    if study_count < 2:
        return np.ones(len(probabilities))
    shape = max(study_count, MIN_PRIOR_STUDY_COUNT) / 2
    log_mass = shape * np.log(PRECISION_GRID) - PRECISION_GRID * variance_ratio * (study_count - 1) / 2
    cumulative_mass = np.cumsum(np.exp(log_mass - log_mass.max()))
    return PRECISION_GRID[np.searchsorted(cumulative_mass, probabilities * cumulative_mass[-1])] ** -0.5


def compute_interval_factor(jackknife_values: Array, sampling_variance: float) -> float:
    """Return the factor, at least 1, by which the variance between studies widens a 95% interval."""
    variance_ratio, study_count = compute_variance_ratio(jackknife_values, sampling_variance)
    if study_count < 2:
        return 1.0
    rng = np.random.default_rng(0)
    inflations = compute_inflation_quantiles(variance_ratio, study_count, rng.random(20_000))
    errors = np.abs(inflations * rng.standard_normal(len(inflations)))
    return max(float(np.quantile(errors, 0.95)) / NORMAL_QUANTILE, 1.0)
