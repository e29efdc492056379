"""The genome-wide association study of the whole cohort: summary statistics, Manhattan and QQ plots."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from omicast.evaluation.design import Design
from omicast.figures import save_exhibits, use_figure_style
from omicast.ingest.genes import read_genes
from omicast.methods.widedeep.association import summary_statistics
from omicast.report.association import association_figures
from omicast.tsv import write_frame
from omicast.workflow.job import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake), use_figure_style():
    design = Design.load(Path(snakemake.input.design))
    data = design.data(snakemake.input.layers)
    genes = None
    if snakemake.input.annotation:
        genes = read_genes(Path(snakemake.input.annotation), snakemake.params.species)
    studies = summary_statistics(data, list(design.samples.outcomes.values()), snakemake.params.components)
    write_frame(Path(snakemake.output.table), pl.concat(study.table for study in studies))
    write_frame(Path(snakemake.output.disequilibrium), pl.concat(study.failures for study in studies))
    exhibits = [one for study in studies for one in association_figures(study, genes)]
    save_exhibits(exhibits, Path(snakemake.output.figures))
