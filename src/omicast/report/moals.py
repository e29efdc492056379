"""The held-out results of MOALS: its latent space, its predictions, and the paper's Tables 5, 6 and 7."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from omicast.cohort.outcome import Outcome
from omicast.evaluation.contest import Contest
from omicast.evaluation.design import Design
from omicast.evaluation.fitting import Fit
from omicast.evaluation.runs import Run
from omicast.evaluation.scores import Scores
from omicast.figures import GREY, Exhibit, exhibit, grid, legend, scatter_groups, short
from omicast.methods.moals.method import NO_SELECTION, REDUCTIONS, Variant, variants
from omicast.report.class_figures import class_figures
from omicast.report.fit_figures import number_figure, survival_figure
from omicast.report.wording import capital, metric_name, number
from omicast.stats.components import principal_components

MAX_PANELS = 6
TOGETHER = "all layers"
TABLES = {
    "class": (5, ("accuracy", "balanced_accuracy", "auc", "precision", "recall", "f1")),
    "number": (6, ("medae", "mae", "rmse", "r2")),
    "survival": (7, ("c_index", "ibs")),
}
MODEL_NAMES = {"svm": "SVM", "forest": "forest", "network": "network", "cox": "Cox"}


class Compared(NamedTuple):
    """A row of `comparisons.tsv`."""

    table: int
    outcome: str
    model: str
    layers: str
    metric: str
    value: float
    low: float
    high: float


def latent_space(fits: Sequence[Fit], design: Design) -> tuple[Exhibit, list[tuple[object, ...]]]:
    """`fits` are the folds of one outcome. Each fold's network has its own space, so the largest is drawn."""
    planes = [np.zeros((len(fit["rows"]), 2)) for fit in fits]
    for plane, fit in zip(planes, fits, strict=True):
        latent = fit["exhibits"]["latent"]
        points = principal_components(latent - latent.mean(axis=0), 2)[0]
        plane[:, : points.shape[1]] = points
    drawn = max(range(len(fits)), key=lambda index: len(planes[index]))
    outcomes = [one.take(fits[drawn]["rows"]) for one in design.samples.outcomes.values()][:MAX_PANELS]
    figure, all_axes = grid(len(outcomes), least_width=4.4, row_height=3.6)
    points = planes[drawn]
    x, y = points.T
    for axes, outcome in zip(all_axes, outcomes, strict=True):
        if outcome.kind == "class":
            entries = scatter_groups(axes, points, outcome.codes, outcome.classes)
            legend(axes, entries, loc="upper center", bbox_to_anchor=(0.5, -0.1), ncols=2, columnspacing=0.5)
        else:
            shown = outcome.known & (outcome.events | (outcome.kind == "number"))
            axes.scatter(x[~shown], y[~shown], 12, facecolors="none", edgecolors=GREY, linewidths=0.5)
            dots = axes.scatter(x[shown], y[shown], 16, outcome.values[shown], cmap="viridis", linewidths=0)
            figure.colorbar(dots, ax=axes, location="bottom", shrink=0.8, label=short(outcome.columns[0]))
        axes.set(title=short(outcome.name), xlabel="Latent PC 1", ylabel="Latent PC 2", xticks=[], yticks=[])
    caption = (
        f"Held-out samples of fold {fits[drawn]['fold']}, at the same places in every panel; hollow points are "
        "censored or unknown. Outcomes that change along the same direction share a signal in the data."
    )
    rows = [
        (sample, fit["fold"], *at)
        for fit, plane in zip(fits, planes, strict=True)
        for sample, at in zip(design.samples.ids[fit["rows"]], plane, strict=True)
    ]
    return exhibit(figure, "latent", "The latent space", caption), rows


def prediction_figures(scores: Scores, design: Design) -> list[Exhibit]:
    """The report's sections on the outcomes draw only their best models."""
    figures = []
    for outcome in design.samples.outcomes.values():
        contest = Contest(outcome, {scores.method: scores})
        if outcome.kind == "class":
            drawn = [one for one in class_figures(contest) if one.name == "roc"]
        else:
            drawn = [
                number_figure(contest) if outcome.kind == "number" else survival_figure(contest, design.samples.donors)
            ]
        figures += [replace(one, title=f"{one.title} ({outcome.name})") for one in drawn]
    return figures


def comparison_rows(scores: Scores, outcome: Outcome, layers: Sequence[str]) -> list[Compared]:
    table, metrics = TABLES[outcome.kind]
    return [
        Compared(table, outcome.name, _model_name(variant), variant.layer or TOGETHER, metric, *found[6:9])
        for name, variant in variants(layers).items()
        for metric in metrics
        if (found := scores.find(outcome.name, metric, Run(name)))
    ]


def _model_name(variant: Variant) -> str:
    if variant.reduction:
        return f"{REDUCTIONS[variant.reduction]} + {MODEL_NAMES[variant.model]}"
    return "VAE on all genes" if variant.model == NO_SELECTION else "MOALS"


def comparison_table(rows: Sequence[Compared]) -> Exhibit:
    """Of one outcome: a block of models for each layer, and for all together."""
    values = {(row.layers, row.model, row.metric): number(row.value, 3) for row in rows}
    metrics = list(dict.fromkeys(row.metric for row in rows))
    lines = [
        (layers, model, *(values.get((layers, model, metric), "") for metric in metrics))
        for layers, model in dict.fromkeys(key[:2] for key in values)
    ]
    caption = (
        "All on the same held-out samples. The last block against the others shows what joining the layers adds, "
        "and the last two rows of a block what gene selection adds. Small differences are within the intervals, "
        "which comparisons.tsv gives."
    )
    header = ("Layers", "Model", *(capital(metric_name(metric)) for metric in metrics))
    return Exhibit(
        "comparisons", f"The paper's Table {rows[0].table}, for {rows[0].outcome}", caption, table=[header, *lines]
    )
