"""Predicted against observed, for numbers and survival."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from omicast.arrays import Array
from omicast.cohort.outcome import Outcome
from omicast.evaluation.contest import Contest
from omicast.evaluation.predictions import Predictions
from omicast.figures import COLOURS, GREY, Exhibit, exhibit, legend, panels, scatter_groups, short
from omicast.stats.losses import risk_sets

THIRDS = (("lowest risk", COLOURS[0]), ("middle", COLOURS[2]), ("highest risk", COLOURS[1]))


def number_figure(contest: Contest) -> Exhibit:
    predictions = contest.models[contest.winner].predictions[contest.outcome.name].known()
    observed, name = predictions.outcome.values, short(contest.outcome.name)
    figure, (axes,) = panels()
    axes.plot(*[[observed.min(), observed.max()]] * 2, color=GREY, linestyle="--", linewidth=0.8)
    scatter_groups(axes, np.column_stack([observed, predictions.values]), np.zeros(len(observed), np.int64), [name])
    axes.set(xlabel=f"Observed {name}", ylabel=f"Predicted {name}")
    caption = "The closer the points keep to the diagonal, the better. A flat cloud is a model that guesses the mean."
    return exhibit(figure, "fit", f"Predictions of {contest.winner}", caption)


def kaplan_meier(axes: Axes, outcome: Outcome, donors: Array, **style: Any) -> None:
    sets = risk_sets(outcome, donors)
    axes.step(np.append(0, sets.times), np.append(1, sets.kaplan_meier()), where="post", **style)
    axes.set(xlabel=f"Time ({short(outcome.columns[0])})", ylabel="Share without the event", ylim=(0, 1.03))
    axes.locator_params(axis="x", nbins=6)


def _thirds(predictions: Predictions) -> Array:
    """Risks are ranked within their fold, since each fold's model has its own scale."""
    thirds = np.zeros(len(predictions.rows), np.int64)
    for rows in predictions.fold_rows():
        risks = predictions.values[rows]
        thirds[rows] = np.searchsorted(np.quantile(risks, [1 / 3, 2 / 3]), risks)
    return thirds


def survival_figure(contest: Contest, donors: Array) -> Exhibit:
    predictions = contest.models[contest.winner].predictions[contest.outcome.name].known()
    predictions = predictions.take(predictions.repeats == predictions.repeats.min())
    thirds, entries = _thirds(predictions), []
    figure, (axes,) = panels()
    for third in np.unique(thirds):
        own, (label, shade) = predictions.take(thirds == third), THIRDS[third]
        kaplan_meier(axes, own.outcome, donors[own.rows], color=shade)
        axes.plot(own.grid, own.curves.mean(axis=0), color=shade, linestyle=":")
        entries.append((f"{label} ({len(own.rows)})", {"color": shade}))
    legend(figure, entries, loc="outside upper center", ncols=3, columnspacing=1, handlelength=1)
    caption = (
        "Kaplan-Meier curves of thirds by predicted risk: the further apart, the better. Dotted lines are the "
        "predicted curves; where they follow the solid ones, the model is calibrated."
    )
    return exhibit(figure, "survival", f"Survival by risk under {contest.winner}", caption)
