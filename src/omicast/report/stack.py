"""What `stack` tells besides its score: what each layer adds, and whether its sets and intervals hold."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from omicast.cohort.data import Data
from omicast.cohort.labels import join_with_and
from omicast.cohort.outcome import Outcome
from omicast.evaluation.bootstrap import Estimate
from omicast.evaluation.contest import Contest
from omicast.evaluation.design import Design
from omicast.evaluation.fitting import Fit
from omicast.evaluation.predictions import Predictions
from omicast.evaluation.scores import estimate_alternative
from omicast.evaluation.verdict import best, contrasts
from omicast.figures import COLOURS, GREY, Exhibit, exhibit, panels, short
from omicast.methods.stack.conformal import compute_class_coverage, covered
from omicast.methods.stack.method import PANEL, Stack
from omicast.methods.stack.panel import Panel
from omicast.report.wording import metric_name, number
from omicast.steps.covariates import BESIDE

BEYOND = ("the other layers and covariates", "the covariates")


class LayerValue(NamedTuple):
    """A row of `layers.tsv`."""

    outcome: str
    layer: str
    beyond: str
    metric: str
    gain: float
    low: float
    high: float


def layer_values(contest: Contest, fits: Sequence[Fit], design: Design) -> list[LayerValue]:
    """Paired gains on the held-out samples. The covariates' score is the verdict's clinical baseline."""
    metric = contest.metric
    if not metric:
        return []

    def estimate(alternatives: list[dict[str, Any]]) -> Estimate:
        return estimate_alternative(contest.outcome, fits, alternatives, design)[metric]

    covariate_baseline = contest.get_covariate_baseline()
    rows = []
    for layer in dict.fromkeys(name for fit in fits for name in fit["exhibits"]["without"]):
        without_layer = estimate([fit["exhibits"]["without"].get(layer, fit["prediction"]) for fit in fits])
        comparisons = {BEYOND[0]: (contest.estimate("stack"), without_layer)}
        if layer != BESIDE:
            # The blend may give the covariates no weight. That must not count as a gain of the layer.
            baselines = {"others": without_layer, "covariates": covariate_baseline}
            comparisons[BEYOND[0]] = (contest.estimate("stack"), baselines[best(baselines, metric)])
            exhibits = [fit["exhibits"] for fit in fits]
            with_covariates = estimate([fold["with_covariates"].get(layer, fold["covariates"]) for fold in exhibits])
            comparisons[BEYOND[1]] = (with_covariates, covariate_baseline)
        for beyond, (model, baseline) in comparisons.items():
            gain = contrasts({"": model}, baseline, metric)[""]
            rows.append(LayerValue(contest.outcome.name, layer, beyond, metric, gain.gain, gain.low, gain.high))
    return rows


def layer_figure(rows: Sequence[LayerValue]) -> Exhibit:
    outcome, layers = rows[0].outcome, list(dict.fromkeys(row.layer for row in rows))
    figure, all_axes = panels(2, width=9.6, height=1.1 + 0.3 * len(layers))
    titles = ("Beyond all else", "Beyond the covariates" if BESIDE in layers else "Alone, beyond chance")
    for axes, beyond, title in zip(all_axes, BEYOND, titles, strict=True):
        for row in (row for row in rows if row.beyond == beyond):
            shade, y = COLOURS[0] if row.low > 0 else GREY, layers.index(row.layer)
            axes.plot([row.low, row.high], [y, y], color=shade)
            axes.plot(row.gain, y, "o", color=shade, markersize=4)
        axes.axvline(0, color=GREY, linestyle="--", linewidth=0.8)
        axes.set_yticks(range(len(layers)), map(short, layers))
        axes.set(xlabel=f"Gain in {metric_name(rows[0].metric)}", title=title, ylim=(len(layers) - 0.4, -0.6))
    caption = (
        "Held-out gains with 95% intervals, blue where they are clear of zero. An assay that gains on the right but "
        "not on the left tells what the others already tell: one of them is worth paying for, not all."
    )
    shown = exhibit(figure, "layers", f"What each layer adds for {outcome}", caption)
    needed = [row.layer for row in rows if row.beyond == BEYOND[0] and row.low > 0 and row.layer != BESIDE]
    verb = "are each" if len(needed) > 1 else "is"
    finding = f"In stack, {join_with_and(needed) or 'no layer'} {verb} shown to add to the rest."
    return replace(shown, verdict=(outcome, finding)) if len({*layers} - {BESIDE}) > 1 else shown


def coverage_table(by_outcome: Sequence[tuple[Outcome, Sequence[Fit]]], coverage: float) -> Exhibit:
    rows = [["Outcome", "Truth covered", "What it gives", "Flagged as unlike training"]]
    for outcome, fits in by_outcome:
        known = Predictions.gather(outcome, fits).known()
        if not len(known.rows):
            continue
        given = known.columns
        if outcome.kind == "class":
            sure = given["sure"] == 1
            right = (known.values.argmax(axis=1) == known.outcome.codes)[sure]
            size = f"one class for {sure.mean():.0%}" + (
                f", and is right for {right.mean():.0%} of those" if len(right) else ""
            )
        elif outcome.kind == "number":
            size = f"an interval of ± {number(float(np.mean(given['high'] - given['low'])) / 2)}"
        else:
            size = f"a least survival time, of median {number(float(np.median(given['low'])), 1)}"
        coverage_text = f"{covered(known.outcome, given):.1%}"
        if outcome.kind == "class":
            by_class = compute_class_coverage(known.outcome, given["set"])
            coverage_text += f" ({', '.join(f'{short(name)} {row.coverage:.0%}' for name, row in by_class.items())})"
        rows.append([outcome.name, coverage_text, size, f"{np.mean(given['unlike'] != ''):.1%}"])
    caption = (
        f"On held-out samples; the aim is {coverage:.0%}, in each class. That holds on average over samples like "
        "these, not for each one, nor for another study. A set of several classes means 'not sure'."
    )
    return Exhibit("coverage", "Prediction sets and intervals", caption, table=rows)


def panel_of(method: Stack, outcome: Outcome, data: Data, seed: int) -> list[tuple[str, int, str, str]]:
    """The panel that all samples choose: outcome, rank, layer and feature."""
    steps = method.pipeline(PANEL, data.names, seed).transformers
    for step in steps:
        data = step.fit_transform(data, outcome)
    assert isinstance(steps[-1], Panel)
    return sorted(
        (outcome.name, int(rank), name, str(feature))
        for name, layer in data.layers.items()
        for rank, feature in zip(steps[-1].ranks_[name], layer.features, strict=True)
    )


def panel_table(rows: Sequence[tuple[str, int, str, str]]) -> Exhibit:
    caption = (
        "Chosen on all samples, in this order; stack/panel.tsv has the whole list. Its score is that of 'stack: panel' "
        "among the comparisons, where each fold chose a panel of its own."
    )
    table = [["Rank", "Layer", "Feature"], *([str(rank), layer, short(name)] for _, rank, layer, name in rows[:20])]
    return Exhibit("panel", f"The panel for {rows[0][0]}", caption, table=table)
