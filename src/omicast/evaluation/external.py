"""Scores a new cohort with a saved model."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.labels import label_key, some
from omicast.cohort.outcome import Outcome
from omicast.cohort.schema import Cohort, ShiftAction
from omicast.errors import InputError
from omicast.evaluation.bootstrap import estimates
from omicast.evaluation.compatibility import prepare_input, readers
from omicast.evaluation.confounding import several_batches, within_batches
from omicast.evaluation.design import Design
from omicast.evaluation.new_batches import with_new_batches
from omicast.evaluation.predictions import Predictions, round_times
from omicast.evaluation.runs import EXTERNAL_RUN
from omicast.evaluation.saved_model import Model
from omicast.evaluation.scores import Scores
from omicast.evaluation.trained_on import COLUMN, unseen
from omicast.steps.base import Prediction
from omicast.steps.covariates import CovariateLayer
from omicast.steps.pipeline import Pipeline
from omicast.steps.prepare import Prepare


def known_features(cohort: Cohort, layer: str) -> set[str]:
    """The features that a cohort's saved models expect.

    They show which way round a table is without a sheet, and which genes a file of variants leaves out as unmutated.
    """
    spec = cohort.layers[layer]
    needed = not cohort.samples or spec.maf or spec.vcf or spec.dna_reads
    models = [Model.load(folder) for folder in cohort.apply.values()] if needed else []
    return {name for model in models for step in readers(model) for name in step.features_.get(layer, ())}


def in_model_terms(name: str, model: Model, outcomes: Mapping[str, Outcome], samples: int) -> list[Outcome]:
    """The model's outcomes, with the cohort's values where it has them and the model's order of classes."""
    matched = []
    for key in model.pipelines:
        blank, own = model.unknown_outcome(key, samples), outcomes.get(key)
        if own is None:
            matched.append(blank)
            continue
        if own.kind != blank.kind:
            raise InputError(f"The model '{name}' predicts '{key}' as a {blank.kind}, not a {own.kind}. Rename it.")
        code_of = {label_key(label): code for code, label in enumerate(blank.classes)}
        seen = [label for code, label in enumerate(own.classes) if (own.codes == code).any()]
        if strangers := [label for label in seen if label_key(label) not in code_of]:
            raise InputError(
                f"The model '{name}' knows the classes {some(blank.classes, 20)} of '{key}', but the cohort has "
                f"{some(strangers)}. Map the cohort's labels to the model's with 'classes'."
            )
        recoded = np.array([*(code_of.get(label_key(label), np.nan) for label in own.classes), np.nan])
        matched.append(replace(own, values=recoded[own.codes], classes=blank.classes) if own.classes else own)
    return matched


def _predict_from_layers(pipeline: Pipeline, data: Data, prediction: Prediction) -> Array | None:
    """Return the values of `prediction` as they are without the covariates; None for a model that reads no layer."""
    if not any(isinstance(step, Prepare) for step in pipeline.steps):
        return None
    if data.covariates and any(isinstance(step, CovariateLayer) for step in pipeline.steps):
        return pipeline.predict(replace(data, covariates={})).values
    return prediction.values


def apply_model(
    name: str, model: Model, data: Data, design: Design, shifts: Mapping[str, ShiftAction] | None = None
) -> Scores:
    model_input = prepare_input(name, model, data, shifts or {})
    scores = Scores(name, notes=model_input.notes)
    trained = model_input.is_training_sample
    data, notes = with_new_batches(model, model_input.data)
    scores.notes += notes
    for outcome in in_model_terms(name, model, design.samples.outcomes, len(data)):
        prediction = model.pipelines[outcome.name].predict(data)
        fit = {"rows": np.arange(len(data)), "repeat": 1, "fold": 1, "prediction": vars(prediction)}
        predictions = Predictions.gather(outcome, [fit], round_times(prediction.times))
        if (seen := trained[outcome.name]).any():
            predictions = replace(predictions, columns=predictions.columns | {COLUMN: seen.astype(np.int64)})
        scores.predictions[outcome.name] = predictions
        new = unseen(predictions)
        scores.estimates[outcome.name] = estimates(new, data.donors, design.seed)
        scores.add(EXTERNAL_RUN, new, scores.estimates[outcome.name])
        scores.add_evidence(new, _predict_from_layers(model.pipelines[outcome.name], data, prediction), design)
        if several_batches(new.outcome, design.samples) and (
            within := within_batches(new, design.samples, design.seed)
        ):
            scores.within_batches[outcome.name] = within
    return scores
