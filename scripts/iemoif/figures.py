"""IE-MOIF's own results: the omics map, recurring features, and the class-token embedding."""

from pathlib import Path
from typing import TYPE_CHECKING

from omicast.evaluation.design import Design
from omicast.evaluation.fitting import load_fits
from omicast.evaluation.runs import MAIN_RUN
from omicast.figures import save_exhibits, use_figure_style
from omicast.report.iemoif import embedding, omics_map, recurrence
from omicast.tsv import write_tsv
from omicast.workflow.job import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake), use_figure_style():
    design = Design.load(Path(snakemake.input.design))
    data = design.data(snakemake.input.layers)
    fits = load_fits(snakemake.input.folds)[MAIN_RUN]
    exhibits, cells, points = [], [], []
    for name in dict.fromkeys(fit["outcome"] for fit in fits):
        outcome = design.samples.outcomes[name]
        own = [fit for fit in fits if fit["outcome"] == name]
        first_repeat = [fit for fit in own if fit["repeat"] == 1]
        map_figure, map_rows = omics_map(outcome, first_repeat[0])
        embedding_figure, embedding_rows = embedding(outcome, first_repeat, data, design)
        exhibits += [map_figure, recurrence(outcome, own), embedding_figure]
        cells += map_rows
        points += embedding_rows
    save_exhibits(exhibits, Path(snakemake.output.figures))
    write_tsv(Path(snakemake.output.map), ("outcome", "layer", "feature", "channel", "row", "column"), cells)
    write_tsv(Path(snakemake.output.embedding), ("outcome", "space", "sample", "fold", "x", "y", "fold_ari"), points)
