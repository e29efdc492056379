"""Draws each sample's mapping and coverage."""

from pathlib import Path
from typing import TYPE_CHECKING

from omicast.figures import save_exhibits, use_figure_style
from omicast.report.reads import read_figures
from omicast.workflow.job import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake), use_figure_style():
    save_exhibits([one for path in snakemake.input for one in read_figures(Path(path))], Path(snakemake.output[0]))
