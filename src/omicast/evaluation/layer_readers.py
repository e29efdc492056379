"""Finds the steps through which a model's pipelines read each layer."""

from collections.abc import Mapping

from omicast.steps.batch_correction import BatchCorrection
from omicast.steps.pipeline import Pipeline
from omicast.steps.prepare import Prepare
from omicast.steps.variant_panel import VariantPanel


def find_steps[T](pipelines: Mapping[str, Pipeline], step_type: type[T]) -> list[T]:
    return [step for pipeline in pipelines.values() for step in pipeline.steps if isinstance(step, step_type)]


def find_layer_readers(pipelines: Mapping[str, Pipeline]) -> dict[str, Prepare]:
    """By layer, the first step that reads it. Fingerprints and scale references use that step's feature order."""
    readers: dict[str, Prepare] = {}
    for step in find_steps(pipelines, Prepare):
        for layer in step.features_:
            readers.setdefault(layer, step)
    return readers


def find_genotype_layers(pipelines: Mapping[str, Pipeline]) -> list[str]:
    steps = (step for pipeline in pipelines.values() for step in pipeline.steps)
    return sorted({layer for step in steps if isinstance(step, VariantPanel) for layer in step.panels_})


def find_batch_corrected_layers(pipelines: Mapping[str, Pipeline]) -> set[str]:
    return {layer for step in find_steps(pipelines, BatchCorrection) for layer in step.batches_}
