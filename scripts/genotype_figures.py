"""Draws each genotype layer's QC and ancestry."""

from pathlib import Path
from typing import TYPE_CHECKING

from omicast.evaluation.design import Design
from omicast.figures import save_exhibits, use_figure_style
from omicast.report.genotypes import genotype_figures
from omicast.workflow.job import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake), use_figure_style():
    samples = Design.load(Path(snakemake.input.design)).samples
    exhibits = [one for path in snakemake.input.people for one in genotype_figures(Path(path), samples)]
    save_exhibits(exhibits, Path(snakemake.output[0]))
