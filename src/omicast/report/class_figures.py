"""ROC, calibration and confusion."""

from collections.abc import Iterator

import numpy as np

from omicast.arrays import Array
from omicast.evaluation.contest import Contest
from omicast.evaluation.predictions import Predictions
from omicast.figures import GREY, Exhibit, colour, exhibit, legend, panels, short
from omicast.report.findings import model_colour

RATES = np.linspace(0, 1, 401)


def class_figures(contest: Contest) -> list[Exhibit]:
    winner = contest.models[contest.winner].predictions[contest.outcome.name].known()
    return [*filter(None, [_roc(contest)]), _calibration(contest), _confusion(contest.winner, winner)]


def _series(contest: Contest) -> Iterator[tuple[str, str, Predictions, int]]:
    """Of two classes, every model's positive class; of more, every class of the best model."""
    classes, name = contest.outcome.classes, contest.outcome.name
    if len(classes) == 2:
        for model in contest.candidates or [contest.winner]:
            yield model, model_colour(model), contest.models[model].predictions[name].known(), 1
    else:
        for code, label in enumerate(classes):
            yield label, colour(code), contest.models[contest.winner].predictions[name].known(), code


def _subject(contest: Contest) -> str:
    classes = contest.outcome.classes
    return f"for {classes[1]}" if len(classes) == 2 else f"of {contest.winner}, each class against the rest"


def mean_roc(predictions: Predictions, code: int) -> Array | None:
    """Sensitivity at `RATES`, averaged over folds by their pairs, so that its area is the reported AUC."""
    curves, pairs = [], []
    for rows in predictions.fold_rows():
        case, level = (
            predictions.outcome.codes[rows] == code,
            np.unique(-predictions.values[rows, code], return_inverse=True)[1],
        )
        hits, alarms = (np.append(0, np.bincount(level, own).cumsum()) for own in (case, ~case))
        if hits[-1] and alarms[-1]:
            curves.append(np.interp(RATES, alarms / alarms[-1], hits / hits[-1]))
            pairs.append(hits[-1] * alarms[-1])
    return np.average(curves, axis=0, weights=pairs) if curves else None


def _roc(contest: Contest) -> Exhibit | None:
    figure, (axes,) = panels()
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=0.8)
    entries = []
    for label, shade, predictions, code in _series(contest):
        if (curve := mean_roc(predictions, code)) is not None:
            axes.plot(np.append(0, RATES), np.append(0, curve), color=shade)
            entries.append((short(label, 20), {"color": shade}))
    axes.set(xlabel="False positive rate", ylabel="Sensitivity")
    legend(axes, entries, loc="lower right")
    caption = "The nearer a curve runs to the top left, the better. The diagonal is chance."
    return exhibit(figure, "roc", f"ROC {_subject(contest)}", caption) if entries else None


def _calibration(contest: Contest) -> Exhibit:
    figure, (axes,) = panels()
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=0.8)
    entries = []
    for label, shade, predictions, code in _series(contest):
        chances, case = predictions.values[:, code], predictions.outcome.codes == code
        bins = np.minimum(chances * 5, 4).astype(np.int64)
        counts = np.bincount(bins)
        shown = counts >= min(5, int(counts.max()))
        means = (np.bincount(bins, values)[shown] / counts[shown] for values in (chances, case))
        axes.plot(*means, color=shade, marker="o", markersize=4)
        entries.append((short(label, 20), {"color": shade}))
    axes.set(xlabel="Predicted probability", ylabel="Observed share")
    legend(axes, entries, loc="upper left")
    caption = "On the diagonal, a probability can be taken at its word. Each point is five or more predictions."
    return exhibit(figure, "calibration", f"Calibration {_subject(contest)}", caption)


def _confusion(model: str, predictions: Predictions) -> Exhibit:
    labels = [short(name, 14) for name in predictions.outcome.classes]
    counts = predictions.outcome.one_hot.T @ np.eye(len(labels))[predictions.values.argmax(axis=1)]
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    figure, (axes,) = panels(width=max(4.4, 0.3 * len(labels)), height=max(3.4, 0.26 * len(labels)))
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere((counts > 0) | (len(labels) <= 8)):
        ink = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column + 0.5, row + 0.5, f"{counts[row, column]:.0f}", ha="center", va="center", color=ink)
    ticks, crowded = np.arange(len(labels)) + 0.5, len(labels) * max(map(len, labels)) > 40
    axes.set_xticks(ticks, labels, rotation=90 if crowded else 0)
    axes.set_yticks(ticks, labels)
    axes.set(xlabel="Predicted", ylabel="Observed", ylim=(len(labels), 0))
    caption = (
        "Counts of all the scored predictions, shaded by their share of the row. Off the diagonal are the mistakes."
    )
    return exhibit(figure, "confusion", f"Confusion of {model}", caption)
