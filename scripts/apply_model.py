"""Scores a cohort with a saved model."""

from pathlib import Path
from typing import TYPE_CHECKING

from omicast.evaluation.design import Design
from omicast.evaluation.external import apply_model
from omicast.evaluation.predictions import write_predictions
from omicast.evaluation.saved_model import Model
from omicast.workflow.job import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake):
    design = Design.load(Path(snakemake.input.design))
    data = design.data(snakemake.input.layers)
    model = Model.load(Path(snakemake.input.model[0]).parent)
    scores = apply_model(snakemake.wildcards.applied, model, data, design, snakemake.params.shifts)
    scores.save(Path(snakemake.output.scores))
    write_predictions(Path(snakemake.output.predictions), design.samples.ids, scores.predictions.values())
