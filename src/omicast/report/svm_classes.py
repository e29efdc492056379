"""The signature SVM's classifiers of one class against the rest, on held-out samples."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from omicast.cohort.outcome import Outcome
from omicast.evaluation.bootstrap import estimates
from omicast.evaluation.design import Design
from omicast.evaluation.fitting import Fit
from omicast.evaluation.predictions import Predictions
from omicast.figures import GREY, Exhibit, colour, exhibit, legend, panels, short
from omicast.report.class_figures import RATES, mean_roc
from omicast.report.wording import number

METRICS = {"auc": "AUC", "recall": "Sensitivity", "specificity": "Specificity", "precision": "Precision", "f1": "F1"}


class ClassScore(NamedTuple):
    outcome: str
    label: str
    metric: str
    value: float
    low: float
    high: float


def against_rest(outcome: Outcome, fits: Sequence[Fit], code: int) -> Predictions:
    """Each row holds its fold's threshold and its probability, so that the greater of the two is the call."""
    binary = replace(outcome, values=np.where(outcome.known, outcome.codes == code, np.nan), classes=("rest", "class"))
    parts = []
    for fit in fits:
        shown = fit["exhibits"]
        values = np.column_stack(np.broadcast_arrays(shown["thresholds"][code], shown["against_rest"][:, code]))
        parts.append(fit | {"prediction": {"values": values}})
    return Predictions.gather(binary, parts).known()


def class_figure(outcome: Outcome, fits: Sequence[Fit], design: Design) -> tuple[Exhibit, list[ClassScore]]:
    figure, (axes,) = panels(width=6.4, height=3.8)
    rows, entries, table = [], [], [("Class", *METRICS.values())]
    for code, label in list(enumerate(outcome.classes))[len(outcome.classes) == 2 :]:
        own = against_rest(outcome, fits, code)
        measured = estimates(own, design.samples.donors, design.seed, strata=own.outcome.codes)
        scores = {name: (measured[name].value, *measured[name].interval) for name in METRICS if name in measured}
        rows += [ClassScore(outcome.name, label, METRICS[name].lower(), *one) for name, one in scores.items()]
        cells = {name: "{} ({} to {})".format(*map(number, one)) for name, one in scores.items()}
        table.append((label, *(cells.get(name, "") for name in METRICS)))
        if (curve := mean_roc(own, 1)) is not None:
            style: dict[str, Any] = {"color": colour(code), "linestyle": "-" if code < 8 else "--"}
            axes.plot([0, *RATES], [0, *curve], **style)
            axes.plot(1 - scores["specificity"][0], scores["recall"][0], "X", color=colour(code), markersize=7)
            entries.append((short(label, 20), style))
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=0.8)
    axes.set(xlabel="1 \N{MINUS SIGN} specificity", ylabel="Sensitivity", aspect="equal")
    legend(axes, entries, loc="upper left", bbox_to_anchor=(1, 1))
    caption = (
        "The nearer a curve is to the top left corner, the better its class is told from the rest. Crosses and the "
        "table are at Youden thresholds found in training, so a cross far from the corner of its curve means that the "
        "threshold did not carry over. The 95% intervals are from a bootstrap of donors within each side."
    )
    drawn = exhibit(figure, "classes", f"Each class of {outcome.name} against the rest", caption)
    return replace(drawn, table=table), rows
