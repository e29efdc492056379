"""The samples before and after batch correction, and the scores in each batch."""

from pathlib import Path
from typing import TYPE_CHECKING

from omicast.evaluation.design import Design
from omicast.evaluation.scores import Scores
from omicast.figures import save_exhibits, use_figure_style
from omicast.report.batches import BatchScore, batch_exhibits
from omicast.tsv import write_tsv
from omicast.workflow.job import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake), use_figure_style():
    design = Design.load(Path(snakemake.input.design))
    scores = [Scores.load(Path(path)) for path in snakemake.input.scores]
    exhibits, rows = batch_exhibits(design.data(snakemake.input.layers), design, scores)
    save_exhibits(exhibits, Path(snakemake.output.figures))
    write_tsv(Path(snakemake.output.scores), BatchScore._fields, rows)
