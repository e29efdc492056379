"""Checks a new cohort's covariates against the labels and units of a saved model."""

from collections.abc import Iterator, Mapping

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.labels import some
from omicast.cohort.schema import ShiftAction
from omicast.errors import InputError
from omicast.evaluation.scale_references import CovariateScale, compute_log_magnitudes
from omicast.steps.covariates import BESIDE, LAYER, CovariateLayer
from omicast.steps.pipeline import Pipeline
from omicast.steps.scaling import Standardise

SMALL_COHORT_SIZE = 10
MAX_MEDIAN_Z = 10
MAX_MEDIAN_Z_IN_SMALL_COHORT = 30
"""One patient's laboratory value can be an extreme outlier, but a cohort's median cannot."""
MIN_UNIT_FACTOR = 1.5
"""Below the closest common pairs of units: 2.2 for pounds and kilograms, and 2.54 for inches and centimetres."""
MAX_STANDARD_ERRORS = 3.0


def check_covariates(
    model_name: str,
    pipeline: Pipeline,
    data: Data,
    scales: Mapping[str, CovariateScale],
    shifts: Mapping[str, ShiftAction],
) -> Iterator[str]:
    """Refuse covariates in another spelling or unit, and yield notes on those that are missing or shifted."""
    for step in (step for step in pipeline.steps if isinstance(step, CovariateLayer)):
        layers = step.transform(data).layers
        layer = BESIDE if step.beside_layers else LAYER
        scalers = [one for one in pipeline.steps if isinstance(one, Standardise) and layer in one.units_]
        if absent := [covariate for covariate in step.levels_ if covariate not in data.covariates]:
            yield f"The model also reads {some(absent, 20)}. Name them under 'covariates', or they count as missing."
        for covariate, levels in step.levels_.items():
            if covariate in absent:
                continue
            labels, are_all_unknown = step.unknown_labels(data, covariate)
            mismatch = f"knows the covariate '{covariate}' as {some(levels, 10)}, but the cohort has {some(labels)}."
            if labels and are_all_unknown:
                raise InputError(f"The model '{model_name}' {mismatch} Spell them as in training, or leave them blank.")
            if labels:
                yield f"The model {mismatch} Those count as missing."
            if not scalers or len(levels):
                continue
            column = layers[layer].features.tolist().index(covariate)
            mean = float(scalers[0].offsets_[layer][column])
            deviation = float(scalers[0].units_[layer][column])
            values = data.covariates[covariate][~np.isnan(data.covariates[covariate])]
            scale = scales.get(covariate) or CovariateScale.from_moments(mean, deviation)
            if not len(values) or not (_is_distant((values - mean) / deviation) or _is_rescaled(values, scale)):
                continue
            shift = (
                f"learned the covariate '{covariate}' with mean {mean:.3g} and deviation {deviation:.3g}, but here "
                f"its median is {np.median(values):.3g}."
            )
            if shifts.get(covariate) != "accept":
                raise InputError(
                    f"The model '{model_name}' {shift} Give it in the same unit. If the population really differs, "
                    f"add 'shifts: {{{covariate}: accept}}' to the cohort file."
                )
            yield f"The model {shift} It is used as given ('shifts'), so the model extrapolates."


def _is_distant(z_scores: Array) -> bool:
    """Whether the values are far from the training mean, or moderately far with almost no variance."""
    median_z = np.median(np.abs(z_scores))
    if len(z_scores) < SMALL_COHORT_SIZE:
        return bool(median_z > MAX_MEDIAN_Z_IN_SMALL_COHORT)
    return bool(median_z > MAX_MEDIAN_Z or (median_z > 2 and 0 < z_scores.std() < 0.1))


def _is_rescaled(values: Array, scale: CovariateScale | None) -> bool:
    """Whether the geometric mean differs by significantly more than `MIN_UNIT_FACTOR` and one training deviation."""
    logs = compute_log_magnitudes(values)
    if scale is None or not len(logs):
        return False
    if scale.valid_range:
        low, high = scale.valid_range
        nonzero = values[values != 0]
        if np.mean((nonzero >= low) & (nonzero <= high)) >= 0.5:
            return False
    standard_error = scale.log_deviation * np.sqrt(1 / len(logs) + 1 / scale.training_size)
    limit = max(np.log(MIN_UNIT_FACTOR), scale.log_deviation) + MAX_STANDARD_ERRORS * standard_error
    return bool(abs(logs.mean() - scale.log_mean) > limit)
