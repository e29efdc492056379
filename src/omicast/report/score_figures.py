"""Figures that compare scores, and the features behind them."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from omicast.evaluation.bootstrap import estimates
from omicast.evaluation.contest import Contest
from omicast.evaluation.runs import MAIN_RUN
from omicast.evaluation.verdict import LOWER_IS_BETTER
from omicast.figures import COLOURS, GREY, Exhibit, colour, exhibit, legend, panels, short
from omicast.methods.base import AS_PUBLISHED, HELD_OUT
from omicast.report.findings import Findings, model_colour
from omicast.report.tables import AUDIT_RUNS
from omicast.report.wording import capital, metric_name

MAX_GROUPS = 50


def _interval(axes: Axes, y: float, value: float, low: float, high: float, style: dict[str, Any]) -> None:
    axes.plot([low, high], [y, y], color=style["color"], linewidth=1.4)
    axes.plot([value], [y], markersize=5.5, **style)


def _finish(axes: Axes, labels: Sequence[str], contest: Contest, metric: str) -> None:
    if "chance" in contest.models and (chance := contest.row("chance", metric)):
        axes.axvline(chance.value, color=GREY, linestyle="--", linewidth=0.8)
    axes.set_yticks(range(len(labels)), [short(label) for label in labels])
    direction = "lower" if metric in LOWER_IS_BETTER else "higher"
    axes.set(ylim=(len(labels) - 0.4, -0.6), xlabel=f"{capital(metric_name(metric))} ({direction} is better)")
    axes.grid(axis="x")


def comparison(contest: Contest) -> Exhibit | None:
    if len(contest.models) < 2 or not contest.metric:
        return None
    figure, (axes,) = panels()
    for y, name in enumerate(contest.models):
        one = contest.estimate(name)
        _interval(axes, y, one.value, *one.interval, {"color": model_colour(name), "marker": "o"})
    _finish(axes, list(contest.models), contest, contest.metric)
    caption = (
        "Scores with 95% intervals; the dashed line is chance. The verdict says whether a confounder explains them."
    )
    return exhibit(figure, "comparison", "Held-out scores", caption)


def audit(contest: Contest) -> Exhibit | None:
    if not any(contest.row(name, run=AUDIT_RUNS["as published"]) for name in contest.candidates):
        return None
    figure, (axes,) = panels(width=9.6, height=1.3 + 0.55 * len(contest.candidates))
    entries = {}
    for y, name in enumerate(contest.candidates):
        rows = {label: row for label, run in AUDIT_RUNS.items() if (row := contest.row(name, run=run))}
        for step, (label, row) in enumerate(rows.items()):
            shade = COLOURS[row.protocol == AS_PUBLISHED]
            face = shade if row.labels == "real" else "white"
            entries[label] = {"color": shade, "marker": "o", "markerfacecolor": face}
            _interval(axes, y + 0.2 * (step - (len(rows) - 1) / 2), row.value, row.low, row.high, entries[label])
    _finish(axes, list(contest.candidates), contest, contest.metric)
    legend(figure, entries.items(), loc="outside right upper")
    caption = (
        "Open points are scores on shuffled labels, and belong on the dashed line of chance. Whatever an orange point "
        "gains over the blue point of its kind is leak, not skill."
    )
    return exhibit(figure, "audit", "What a leak would have claimed", caption)


def by_group(findings: Findings, contest: Contest) -> Exhibit | None:
    """The best model's score in each group that was left out."""
    splits = findings.design.splits.by_protocol.get(HELD_OUT.name, [])
    if contest.run != MAIN_RUN or not contest.metric or not splits[0].group or len(splits) > MAX_GROUPS:
        return None
    predictions = contest.models[contest.winner].predictions[contest.outcome.name].known()
    figure, (axes,) = panels(height=max(3.4, 0.8 + 0.2 * len(splits)))
    labels = []
    for y, split in enumerate(splits):
        own = predictions.take(predictions.folds == split.fold)
        labels.append(f"{short(split.group, 18)} ({len(own.rows)})")
        if one := estimates(own, findings.design.samples.donors, findings.design.seed, 500).get(contest.metric):
            _interval(axes, y, one.value, *one.interval, {"color": model_colour(contest.winner), "marker": "o"})
    _finish(axes, labels, contest, contest.metric)
    caption = (
        "Sample counts are in brackets. A model that carries over does well in every group; a group whose "
        "samples all have one outcome has no score."
    )
    return exhibit(figure, "groups", f"{contest.winner} in each group left out", caption)


def features(findings: Findings, contest: Contest, model: str) -> Exhibit | None:
    leading = [one for one in contest.models[model].features.get(contest.outcome.name, []) if one.importance > 0]
    if not leading:
        return None
    layers = sorted(findings.cohort.layers)
    shades = {one.layer: colour(layers.index(one.layer)) if one.layer in layers else GREY for one in leading}
    figure, (axes,) = panels(height=1.1 + 0.16 * len(leading))
    axes.barh(range(len(leading)), [one.importance for one in leading], color=[shades[one.layer] for one in leading])
    axes.set_yticks(range(len(leading)), [short(one.feature, 22) for one in leading], fontsize=7.5)
    axes.set(ylim=(len(leading) - 0.4, -0.6), xlabel=capital(findings.methods[model].importance_unit))
    axes.locator_params(axis="x", nbins=4)
    entries = [(short(layer, 14), {"color": shade, "linewidth": 6}) for layer, shade in shades.items()]
    legend(figure, entries, loc="outside upper right", ncols=3)
    caption = f"Mean over folds; {model}/features.tsv has them all."
    if model != "clinical" and (warning := findings.claims.get_interpretation_warning(model, contest.outcome.name)):
        caption = f"{warning} Do not read these features as biology. {caption}"
    return exhibit(figure, "features", f"Leading features of {model}", caption)
