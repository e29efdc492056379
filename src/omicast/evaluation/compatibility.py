"""Whether a saved model can read a cohort, and how much of the cohort it has to impute."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.genotypes import KIND
from omicast.cohort.labels import counted, some
from omicast.cohort.schema import Cohort, ShiftAction
from omicast.errors import InputError
from omicast.evaluation.fingerprints import TrainingMatches
from omicast.evaluation.layer_shifts import UNALIGNABLE_KINDS, align_layers, describe_remedies
from omicast.evaluation.new_batches import within_reach
from omicast.evaluation.new_covariates import check_covariates
from omicast.evaluation.saved_model import Model
from omicast.steps.pipeline import Pipeline
from omicast.steps.prepare import Prepare
from omicast.steps.variant_panel import VariantPanel

MIN_SHARE = 0.5
MAX_TYPICAL_DEVIATIONS = 3.0
MIN_SPREAD = 0.1
MIN_VALUES = 50


@dataclass(frozen=True)
class ModelInput:
    """A cohort that a saved model can read."""

    data: Data
    """With shifted layers aligned."""
    is_training_sample: dict[str, Array]
    """By outcome."""
    notes: list[str]


def readers(model: Model) -> Iterable[Prepare]:
    return (step for pipeline in model.pipelines.values() for step in pipeline.steps if isinstance(step, Prepare))


def _panels(pipeline: Pipeline) -> dict[str, VariantPanel]:
    """Per genotype layer, the last step that reads it."""
    return {layer: step for step in pipeline.steps if isinstance(step, VariantPanel) for layer in step.panels_}


def check_names(name: str, model: Model, cohort: Cohort) -> None:
    """What can be told from the cohort file alone."""
    start, problems = f"The model '{name}'", []
    given = {layer: KIND if spec.plink else spec.kind for layer, spec in cohort.layers.items()}
    for pipeline in model.pipelines.values():
        kinds = {key: kind for step in pipeline.steps if isinstance(step, Prepare) for key, kind in step.kinds_.items()}
        kinds |= dict.fromkeys(_panels(pipeline), KIND)
        problems += [
            f"{start} learned the layer '{layer}' as kind '{kind}', but here it is '{given[layer]}'. "
            + ("Give it as 'plink'." if kind == KIND else f"Give the same kind of values, with 'kind: {kind}'.")
            for layer, kind in kinds.items()
            if given.get(layer, kind) != kind
        ]
        fewest, words = (1, "one") if pipeline.learner.any_layer else (MIN_SHARE * len(kinds), "half")
        if len(kinds.keys() & given.keys()) < fewest:
            problems.append(
                f"{start} needs at least {words} of its layers, which are {some(kinds, 20)}; the cohort has "
                f"{some(cohort.layers, 20)}. Give the layers under the model's names."
            )
    if cohort.outcomes and not cohort.trains and not cohort.outcomes.keys() & model.pipelines.keys():
        problems.append(
            f"{start} predicts {some(model.pipelines)}, but the cohort's outcomes are {some(cohort.outcomes)}. "
            "Give the outcome the model's name, or remove 'outcomes' to predict without scoring."
        )
    problems += _check_shifts(cohort)
    if problems:
        raise InputError(*dict.fromkeys(problems))


def _check_shifts(cohort: Cohort) -> Iterator[str]:
    for name, action in cohort.shifts.items():
        layer = cohort.layers.get(name)
        if layer is None and name not in cohort.covariates:
            names = some([*cohort.layers, *cohort.covariates], 20)
            yield f"shifts.{name}: the cohort has no such layer or covariate. Name one of {names}."
        elif action == "align" and (layer is None or layer.plink or layer.kind in UNALIGNABLE_KINDS):
            yield (
                f"shifts.{name}: 'align' does not apply to covariates, genotypes, or the kinds "
                f"{some(UNALIGNABLE_KINDS)}. Convert the values, or use 'accept'."
            )


def check_values(name: str, model: Model, data: Data, shifts: Mapping[str, ShiftAction] | None = None) -> list[str]:
    """Raise `InputError` if the model cannot read `data`; else return the notes of `prepare_input`."""
    return prepare_input(name, model, data, shifts or {}).notes


def prepare_input(name: str, model: Model, data: Data, shifts: Mapping[str, ShiftAction]) -> ModelInput:
    """Check `data` against the model, align shifted layers and identify training samples."""
    notes = _check_feature_overlap(name, model, data)
    aligned, shift_notes = align_layers(name, model, data, shifts)
    notes += shift_notes
    _check_feature_scales(name, model, aligned, shifts)
    for pipeline in model.pipelines.values():
        notes += check_covariates(name, pipeline, aligned, model.scales.covariates, shifts)
    for pipeline in model.pipelines.values():
        _check_chosen_features(name, pipeline, aligned)
    notes += _variants_found(name, model, aligned)
    matches = model.match_training_samples(data)
    notes = [*_describe_training_matches(model, matches), *notes]
    return ModelInput(aligned, matches.by_outcome, list(dict.fromkeys(notes)))


def _describe_training_matches(model: Model, matches: TrainingMatches) -> Iterator[str]:
    is_match = np.any(list(matches.by_outcome.values()), axis=0)
    if is_match.any():
        yield (
            f"The model was trained on {is_match.sum():,} of these {len(is_match):,} samples, or on others of their "
            "donors. They are predicted, but left out of its scores."
        )
        if ambiguous_count := (matches.is_equal & ~is_match).sum():
            yield (
                f"Another {ambiguous_count:,} equal a training sample in a profile that new samples also have, and are "
                "scored. Exclude any training samples among them with 'where'."
            )
    if model.fingerprints and (unchecked_count := (~matches.is_comparable & ~is_match).sum()):
        yield (
            f"{unchecked_count:,} of {len(is_match):,} samples lack too many features or variants to be compared with "
            "the model's training samples. The scores are valid only if none of them was in training."
        )


def _check_feature_overlap(name: str, model: Model, data: Data) -> list[str]:
    """Refuse a layer with under `MIN_SHARE` of its features; else return notes on what is imputed."""
    notes, problems = {}, {}
    any_layer = any(pipeline.learner.any_layer for pipeline in model.pipelines.values())
    instead = "the model works from the others" if any_layer else "all of it was imputed with training means"
    for step in readers(model):
        for layer, features in step.features_.items():
            start = f"The model '{name}' cannot use the layer '{layer}':"
            if layer not in data.layers:
                notes[layer] = f"The layer '{layer}' is absent, so {instead}."
                continue
            own = data.layers[layer]
            values = step.aligned(data, layer)[own.present]
            seen = ~np.isnan(values)
            if (found := int(seen.any(axis=0).sum())) < MIN_SHARE * len(features):
                problems[layer] = (
                    f"{start} only {found:,} of its {len(features):,} features are there, and half are needed. It "
                    f"lacks {some(features[~seen.any(axis=0)].tolist(), 3)}; the layer has "
                    f"{some(own.features.tolist(), 3)}. Name the features as in training."
                )
            notes[layer] = (
                f"Of the {len(features):,} features of '{layer}', {found:,} were found, in {len(values):,} of "
                f"{len(data):,} samples; {1 - seen.sum() / (len(data) * len(features)):.1%} of the layer was imputed "
                f"with {step.filler}."
            )
    if problems:
        raise InputError(*problems.values())
    return list(notes.values())


def _check_feature_scales(name: str, model: Model, data: Data, shifts: Mapping[str, ShiftAction]) -> None:
    """Refuse a layer whose features are far from their training means, or nearly constant, after alignment."""
    problems = {}
    for step in readers(model):
        for layer in step.features_:
            if layer not in data.layers or shifts.get(layer) == "accept":
                continue
            values = step.aligned(data, layer)[data.layers[layer].present]
            z_scores = (values - step.means_[layer]) / np.maximum(step.deviations_[layer], 1e-12)
            deviations = np.abs(z_scores[~np.isnan(values)])
            if _other_scale(deviations, step.kinds_[layer]) and not within_reach(model, layer, values):
                problems[layer] = (
                    f"The model '{name}' cannot use the layer '{layer}': it is on another scale. A typical value lies "
                    f"{np.median(deviations):.2g} training deviations from its feature's training mean, where about "
                    f"0.7 is usual. Its values average {np.nanmean(values):.3g}, against "
                    f"{step.means_[layer].mean():.3g} in training. {describe_remedies(layer, can_align=False)}"
                )
    if problems:
        raise InputError(*problems.values())


def _check_chosen_features(name: str, pipeline: Pipeline, data: Data) -> None:
    """Half of a layer is not enough for a model whose chosen features lie in the other half."""
    chosen = pipeline.transform(data.take(np.arange(1))).layers
    for step in (step for step in pipeline.steps if isinstance(step, Prepare)):
        for layer in sorted(step.features_.keys() & chosen.keys() & data.layers.keys()):
            used = chosen[layer].features[pipeline.learner.reads(layer, chosen[layer].features)]
            needed = np.isin(step.features_[layer], used)
            lacking = step.features_[layer][needed & np.isnan(step.aligned(data, layer)).all(axis=0)]
            if len(lacking) > (1 - MIN_SHARE) * needed.sum():
                raise InputError(
                    f"The model '{name}' cannot use the layer '{layer}': it lacks {len(lacking):,} of the "
                    f"{needed.sum():,} features that the model chose, such as {some(lacking.tolist(), 3)}. Add them."
                )


def _variants_found(name: str, model: Model, data: Data) -> Iterator[str]:
    for outcome, pipeline in model.pipelines.items():
        for layer, step in _panels(pipeline).items():
            # A learner that chose among the panel's variants needs only its choice.
            variants = step.features(layer)
            needed = pipeline.learner.reads(layer, variants)
            read = pipeline.transform(data.take(np.arange(1))).layers
            if layer not in read or not (needed := needed & np.isin(variants, read[layer].features)).any():
                continue
            seen = ~np.isnan(step.aligned(data, layer)[:, needed])
            found, wanted = seen.any(axis=0), counted(int(needed.sum()), "variant")
            strand_notes = _describe_strands(step, data, layer, needed)
            if layer in data.genotypes and found.mean() < MIN_SHARE:
                raise InputError(
                    f"The model '{name}' cannot use the layer '{layer}': only {found.sum():,} of its {wanted} for "
                    f"'{outcome}' can be read, and half are needed. It lacks {some(variants[needed][~found], 3)}. "
                    "Give the variants the training ids or positions, on the same build, or impute them."
                    + "".join(f" {note}" for note in strand_notes)
                )
            yield (
                f"Of the {wanted} of '{layer}' that predict '{outcome}', {found.sum():,} could be aligned by id or "
                f"position and alleles; {1 - seen.mean():.1%} of their calls were imputed with training means."
            )
            yield from strand_notes


def _describe_strands(step: VariantPanel, data: Data, layer: str, is_needed: Array) -> list[str]:
    if layer not in data.genotypes:
        return []
    alignment = step.locate_variants(data.genotypes[layer].stored, layer)
    masks = {
        "were read from the other strand, as their allele frequencies indicate": alignment.is_flipped_by_frequency,
        "count as missing, as their allele frequencies do not confirm a strand": alignment.is_unresolved,
    }
    notes = []
    for result, mask in masks.items():
        if variants := step.features(layer)[is_needed & mask[: len(is_needed)]].tolist():
            notes.append(f"These A/T or C/G sites of '{layer}' {result}: {some(variants, 10)}.")
    return notes


def _other_scale(deviations: Array, kind: str) -> bool:
    """From how many training deviations each value lies from its feature's training mean."""
    # A quiet genome really is near the mean everywhere.
    shrunken = kind not in ("mutation", "cnv") and len(deviations) >= MIN_VALUES
    shrunken = shrunken and bool(deviations.mean() < MIN_SPREAD and deviations.max() < 1)
    return bool(shrunken or (len(deviations) >= 10 and np.median(deviations) > MAX_TYPICAL_DEVIATIONS))
