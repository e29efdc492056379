"""i-Modern's own results: held-out groups and their tests, the autoencoder's quality, signatures and targets."""

from pathlib import Path
from typing import TYPE_CHECKING

from omicast.evaluation.design import Design
from omicast.evaluation.fitting import load_fits
from omicast.evaluation.saved_model import Model
from omicast.figures import save_exhibits, use_figure_style
from omicast.report.imodern import COLUMNS, results
from omicast.tsv import write_tsv
from omicast.workflow.job import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake), use_figure_style():
    design = Design.load(Path(snakemake.input.design))
    data, runs = design.data(snakemake.input.layers), load_fits(snakemake.input.folds)
    models = Model.load(Path(snakemake.input.model)).pipelines
    found = [results(design.samples.outcomes[name], runs, model, data, design) for name, model in models.items()]
    save_exhibits([one for exhibits, _ in found for one in exhibits], Path(snakemake.output.figures))
    for name, columns in COLUMNS.items():
        write_tsv(Path(snakemake.output[name]), columns, (row for _, tables in found for row in tables[name]))
