"""The paper's own results: what each fold chose, the selected variants, ROC and PR curves, and readable rules."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from omicast.evaluation.design import Design
from omicast.evaluation.fitting import load_fits
from omicast.evaluation.runs import MAIN_RUN
from omicast.figures import save_exhibits, use_figure_style
from omicast.ingest.genes import read_genes
from omicast.report.genotype_rules import RULE_COLUMNS, best_tree_rules
from omicast.report.widedeep import choices, curves, selected
from omicast.tsv import write_frame, write_tsv
from omicast.workflow.job import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake), use_figure_style():
    design = Design.load(Path(snakemake.input.design))
    data = design.data(snakemake.input.layers)
    genes = None
    if snakemake.input.annotation:
        genes = read_genes(Path(snakemake.input.annotation), snakemake.params.species)
    runs = load_fits(snakemake.input.folds)
    exhibits, tables, rules = [], [], []
    for name in dict.fromkeys(fit["outcome"] for fit in runs[MAIN_RUN]):
        outcome = design.samples.outcomes[name]
        own = {run.variant: [fit for fit in fits if fit["outcome"] == name] for run, fits in runs.items()}
        first_repeat = [fit for fit in own[MAIN_RUN.variant] if fit["repeat"] == 1]
        variants, table = selected(outcome, first_repeat, data, genes)
        tree, rows = best_tree_rules(outcome, first_repeat[0], data, design)
        exhibits += [choices(outcome, first_repeat), variants, curves(outcome, own), tree]
        tables.append(table)
        rules += rows
    save_exhibits(exhibits, Path(snakemake.output.figures))
    write_frame(Path(snakemake.output.selected), pl.concat(tables))
    write_tsv(Path(snakemake.output.rules), RULE_COLUMNS, rules)
