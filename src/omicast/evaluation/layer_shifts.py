"""Aligns or refuses a layer whose level or spread differs from that of a saved model's training data.

Whether and how a sample is aligned depends on that sample alone. The cohort decides only whether to refuse.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data, Layer
from omicast.cohort.schema import ShiftAction
from omicast.errors import InputError, collecting
from omicast.evaluation.layer_readers import find_batch_corrected_layers, find_layer_readers
from omicast.evaluation.saved_model import Model
from omicast.evaluation.scale_references import DEFAULT_LAYER_SCALE, LayerScale
from omicast.stats.sample_scale import SampleScales
from omicast.steps.prepare import Prepare

LOG_KINDS = ("expression", "mirna", "protein")
"""Their level depends on the platform and its normalisation, so they can be aligned by default."""
UNALIGNABLE_KINDS = ("counts", "cnv", "mutation")
"""Their zero has a fixed meaning."""
MIN_LEVEL_DIFFERENCE = 0.2
"""In training standard deviations."""
MIN_LOG_SPREAD_DIFFERENCE = np.log(1.2)
MAX_IGNORED_SHARE = 0.1
MAX_IGNORED_COUNT = 2
"""A minority of shifted samples within either limit does not cause a refusal."""
MIN_CNV_COHORT_SIZE = 10
MIN_FEATURES_TO_ALIGN = 50
MIN_PROFILE_CORRELATION = 0.6
MAX_GAIN = 4.0
PLATFORM_OFFSET_VARIANCE = 0.25
"""Feature-specific offsets with a larger variance, in z-scores, indicate another platform."""
MEDIAN_ABSOLUTE_NORMAL = 0.6745
LOG_BASES = {
    "natural logarithms in place of log2": np.log(2),
    "log10 in place of log2": np.log10(2),
    "log2 in place of natural logarithms": 1 / np.log(2),
    "log2 in place of log10": np.log2(10),
}


def align_layers(
    model_name: str, model: Model, data: Data, shifts: Mapping[str, ShiftAction]
) -> tuple[Data, list[str]]:
    """Return `data` with shifted samples aligned, and notes. Raises `InputError` for a shift that is not aligned."""
    layers = dict(data.layers)
    notes: list[str] = []
    problems: list[str] = []
    batch_corrected = find_batch_corrected_layers(model.pipelines)
    for name, reader in find_layer_readers(model.pipelines).items():
        action = shifts.get(name)
        if name not in layers or layers[name].kind == "mutation" or (name in batch_corrected and action != "align"):
            continue
        reference = model.scales.layers.get(name, DEFAULT_LAYER_SCALE)
        comparison = LayerComparison(name, reader, reference, reader.aligned(data, name))
        with collecting(problems):
            layers[name], layer_notes = _apply_action(model_name, comparison, layers[name], action)
            notes += layer_notes
    if problems:
        raise InputError(*problems)
    return replace(data, layers=layers), notes


def describe_remedies(layer: str, *, can_align: bool) -> str:
    remedies = "Process it as the training data were. If the population really differs, add "
    remedies += f"'shifts: {{{layer}: accept}}' to the cohort file."
    if can_align:
        remedies += f" To rescale each sample to the training level and spread, add 'shifts: {{{layer}: align}}'."
    return remedies


@dataclass
class LayerComparison:
    """One layer of a new cohort against the training data. Every `mask` selects samples."""

    name: str
    reader: Prepare
    reference: LayerScale
    values: Array

    def __post_init__(self) -> None:
        self.kind = self.reader.kinds_[self.name]
        self.feature_means = self.reader.means_[self.name]
        self.feature_deviations = np.maximum(self.reader.deviations_[self.name], 1e-12)
        self.scales = SampleScales.measure(self.values, self.feature_means, self.feature_deviations)
        self.is_measured = ~np.isnan(self.scales.levels)
        training_log_spread = self.reference.log_spread.median if self.reference.log_spread else 0
        self.gains = np.exp(np.nan_to_num(self.scales.log_spreads - training_log_spread))

    def find_shifted_samples(self) -> Array:
        return self._exceeds_limits(self.scales.levels, self.scales.log_spreads, 1)

    def is_shifted(self, mask: Array) -> bool:
        log_spreads = self.scales.log_spreads[mask & ~np.isnan(self.scales.log_spreads)]
        log_spread = np.median(log_spreads, keepdims=True) if 2 * len(log_spreads) > mask.sum() else np.array([np.nan])
        level = np.median(self.scales.levels[mask], keepdims=True)
        return bool(self._exceeds_limits(level, log_spread, int(mask.sum()))[0])

    def _exceeds_limits(self, levels: Array, log_spreads: Array, sample_count: int) -> Array:
        low, high = self.reference.level.compute_limits(sample_count, MIN_LEVEL_DIFFERENCE)
        exceeds = (levels < low) | (levels > high)
        if self.reference.log_spread:
            low, high = self.reference.log_spread.compute_limits(sample_count, MIN_LOG_SPREAD_DIFFERENCE)
            exceeds |= log_spreads > high
            # One genome with few copy-number changes has a small spread in any unit.
            if self.kind != "cnv" or sample_count >= MIN_CNV_COHORT_SIZE:
                exceeds |= log_spreads < low
        return exceeds

    def rescale(self, values: Array, mask: Array) -> Array:
        """Give the rows `mask` of `values` the mean and the spread of a typical training sample."""
        centred = values[mask] - self.scales.means[mask, None]
        return centred / self.gains[mask, None] + self.scales.expected_means[mask, None]

    def is_other_platform(self, mask: Array) -> bool:
        """Whether the rescaled samples have the training profile, but with offsets that no unit conversion removes."""
        rescaled = self.rescale(self.values, mask)
        counts = (~np.isnan(rescaled)).sum(axis=0)
        columns = np.flatnonzero(counts)
        if len(columns) < MIN_FEATURES_TO_ALIGN or not 1 / MAX_GAIN < np.median(self.gains[mask]) < MAX_GAIN:
            return False
        profile = np.nanmean(rescaled[:, columns], axis=0)
        training_profile = self.feature_means[columns]
        if not np.ptp(profile) or not np.ptp(training_profile):
            return False
        variances = 1 / counts[columns] + 1 / self.reference.level.training_size + PLATFORM_OFFSET_VARIANCE
        offsets = (profile - training_profile) / self.feature_deviations[columns] / np.sqrt(variances)
        has_offsets = np.median(np.abs(offsets)) > MEDIAN_ABSOLUTE_NORMAL
        return bool(has_offsets and np.corrcoef(profile, training_profile)[0, 1] > MIN_PROFILE_CORRELATION)

    def describe_shift(self, mask: Array) -> str:
        mean = np.median(self.scales.means[mask])
        expected_mean = np.median(self.scales.expected_means[mask])
        gain = float(np.median(self.gains[mask]))
        description = (
            f"{mask.sum():,} of {self.is_measured.sum():,} samples have a mean of {mean:.3g}, against "
            f"{expected_mean:.3g} in training, and {gain:.2f} times the training spread"
        )
        if abs(np.log(gain)) > MIN_LOG_SPREAD_DIFFERENCE:
            causes = [cause for cause, factor in LOG_BASES.items() if abs(np.log(gain / factor)) < 0.08]
            return f"{description}, as from {causes[0] if causes else 'another unit or transformation'}"
        if self.kind in LOG_KINDS and abs(mean - expected_mean) < 30:
            return f"{description}, as if multiplied by {2 ** (mean - expected_mean):.3g} before log2"
        return description


def _apply_action(
    model_name: str, comparison: LayerComparison, layer: Layer, action: ShiftAction | None
) -> tuple[Layer, list[str]]:
    name = comparison.name
    is_measured = comparison.is_measured
    if not is_measured.any():
        return layer, []
    if action == "accept":
        if not comparison.is_shifted(is_measured):
            return layer, []
        return layer, [f"The layer '{name}' is used as given ('shifts'): {comparison.describe_shift(is_measured)}."]
    to_align = is_measured if action == "align" else _select_samples_to_align(model_name, comparison)
    if not to_align.any():
        is_outlier = comparison.find_shifted_samples()
        if not is_outlier.any():
            return layer, []
        return layer, [f"In the layer '{name}', {comparison.describe_shift(is_outlier)}. They are used as given."]
    values = layer.values.copy()
    values[to_align] = comparison.rescale(layer.values, to_align)
    note = (
        f"In the layer '{name}', {comparison.describe_shift(to_align)}. Each was rescaled on its own to the training "
        "level and spread. Feature-specific offsets remain, so the ranking is more reliable than the calls."
    )
    return replace(layer, values=values), [note]


def _select_samples_to_align(model_name: str, comparison: LayerComparison) -> Array:
    """Return the mask of the samples that are aligned by default, or refuse the layer."""
    is_measured = comparison.is_measured
    is_shifted = comparison.find_shifted_samples()
    max_ignored = max(MAX_IGNORED_SHARE * is_measured.sum(), min(MAX_IGNORED_COUNT, is_measured.sum() / 2))
    is_alignable = comparison.kind in LOG_KINDS and len(comparison.feature_means) >= MIN_FEATURES_TO_ALIGN
    to_align = is_shifted if is_alignable else np.zeros(len(is_shifted), bool)
    remaining = is_measured & ~to_align
    if remaining.sum() > max_ignored and comparison.is_shifted(remaining):
        refused = is_measured if comparison.is_shifted(is_measured) else remaining
    elif is_shifted.sum() > max_ignored and not (is_alignable and comparison.is_other_platform(is_shifted)):
        refused = is_shifted
    else:
        return to_align
    remedies = describe_remedies(comparison.name, can_align=comparison.kind not in UNALIGNABLE_KINDS)
    raise InputError(
        f"The model '{model_name}' cannot use the layer '{comparison.name}': it is on another scale. "
        f"{comparison.describe_shift(refused)}. {remedies}"
    )
