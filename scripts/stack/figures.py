"""What each layer adds, how the prediction sets hold, and the panel."""

from pathlib import Path
from typing import TYPE_CHECKING

from omicast.evaluation.contest import build_contests
from omicast.evaluation.design import Design
from omicast.evaluation.fitting import load_fits
from omicast.evaluation.runs import MAIN_RUN
from omicast.evaluation.scores import Scores
from omicast.figures import save_exhibits, use_figure_style
from omicast.methods.stack.method import Stack
from omicast.report.stack import LayerValue, coverage_table, layer_figure, layer_values, panel_of, panel_table
from omicast.tsv import write_tsv
from omicast.workflow.job import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake), use_figure_style():
    design, method = Design.load(Path(snakemake.input.design)), Stack.model_validate_json(snakemake.params.options)
    fits, outcomes = load_fits(snakemake.input.folds)[MAIN_RUN], list(design.samples.outcomes.values())
    by_outcome = [(outcome, [fit for fit in fits if fit["outcome"] == outcome.name]) for outcome in outcomes]
    contests = build_contests(design, [Scores.load(Path(path)) for path in snakemake.input.scores])
    values = [layer_values(contest, own, design) for contest, (_, own) in zip(contests, by_outcome, strict=True)]
    panels = []
    if method.panel:
        data = design.data(snakemake.input.layers)
        panels = [panel_of(method, outcome, data, design.seed) for outcome in outcomes]
    exhibits = [*map(layer_figure, filter(None, values)), coverage_table(by_outcome, method.coverage)]
    save_exhibits([*exhibits, *map(panel_table, panels)], Path(snakemake.output.figures))
    write_tsv(Path(snakemake.output.layers), LayerValue._fields, (row for rows in values for row in rows))
    write_tsv(Path(snakemake.output.panel), ("outcome", "rank", "layer", "feature"), (r for own in panels for r in own))
