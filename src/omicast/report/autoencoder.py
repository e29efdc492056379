"""How well i-Modern's autoencoder rebuilds held-out samples, and how its latent features were clustered."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from omicast.cohort.labels import join_with_and
from omicast.evaluation.fitting import Fit
from omicast.figures import COLOURS, Exhibit, colour, exhibit, legend, panels, short
from omicast.methods.imodern.naming import in_order_of_risk
from omicast.report.risk_groups import group_colour
from omicast.report.wording import number
from omicast.stats.components import principal_components


class Reconstruction(NamedTuple):
    """A row of `reconstruction.tsv`: means over held-out samples, on the scaled features."""

    outcome: str
    layer: str
    samples: int
    rmse: float
    mae: float
    variance_explained: float
    spearman: float
    accuracy: float


def reconstructions(fits: Sequence[Fit]) -> list[Reconstruction]:
    folds, rows = [fit["exhibits"]["reconstruction"] for fit in fits], []
    for layer in sorted({layer for fold in folds for layer in fold}):
        own = [fold[layer] for fold in folds if layer in fold]
        means = {key: float(np.concatenate([one[key] for one in own]).mean()) for key in own[0]}
        errors = (means["mse"] ** 0.5, means["mae"], 1 - means["mse"] / max(means["variance"], 1e-12))
        samples = sum(len(one["mse"]) for one in own)
        rows.append(Reconstruction(fits[0]["outcome"], layer, samples, *errors, means["spearman"], means["accuracy"]))
    return rows


def autoencoder_figure(fits: Sequence[Fit], rows: Sequence[Reconstruction], given: Sequence[str]) -> Exhibit:
    figure, (training, layers) = panels(2, width=9.6, height=max(2.8, 0.8 + 0.25 * len(rows)))
    for errors in (fit["exhibits"]["errors"] for fit in fits):
        training.plot(np.arange(1, len(errors) + 1), errors, color=COLOURS[0], linewidth=1, alpha=0.7)
        training.plot(errors.argmin() + 1, errors.min(), "o", color=COLOURS[0], markersize=4)
    training.set(
        xlabel="Epoch", ylabel="Validation error / variance", ylim=(0, None), title="Training, a line per fold"
    )
    training.locator_params(axis="x", integer=True)
    bars = layers.barh(range(len(rows)), [max(row.variance_explained, 0) for row in rows], 0.6, color=COLOURS[0])
    labels = [
        f"{row.accuracy:.1%} of calls right" if np.isnan(row.spearman) else f"Spearman {number(row.spearman)}"
        for row in rows
    ]
    layers.bar_label(bars, labels, padding=4, fontsize=7.5)
    layers.set_yticks(range(len(rows)), [short(row.layer, 20) for row in rows])
    layers.set(xlabel="Share of variance rebuilt", xlim=(0, 1), ylim=(len(rows) - 0.4, -0.6), title="Held-out samples")
    caption = (
        "Left: the error on the network's own inputs; the dot is the epoch that was kept. Right: a layer with a short "
        "bar has little part in the latent features, and so in making the groups. Mutations are rare, so calling none "
        "would get most of them right too."
    )
    if lost := sorted(set(given) - {row.layer for row in rows}):
        caption += f" Not used: {join_with_and(lost)}, whose features are constant or too often zero or missing."
    return exhibit(figure, "autoencoder", f"The autoencoder, for {fits[0]['outcome']}", caption)


def clustering_figure(fits: Sequence[Fit]) -> Exhibit | None:
    fits = [fit for fit in fits if len(fit["exhibits"]["indices"])]
    if not fits:
        return None
    figure, (widths, ratios, plane) = panels(3, width=9.6, height=3.0)
    for index, fit in enumerate(fits):
        counts, *indices = fit["exhibits"]["indices"].T
        chosen = counts == fit["prediction"]["columns"]["groups"][0]
        for axes, values in zip((widths, ratios), indices, strict=True):
            axes.plot(counts, values, color=colour(index), linewidth=1)
            axes.plot(counts[chosen], values[chosen], "o", color=colour(index), markersize=4)
    for axes, label in ((widths, "Silhouette"), (ratios, "Calinski-Harabasz index")):
        axes.set(xlabel="Groups", ylabel=label, ylim=(0, None))
        axes.locator_params(axis="x", integer=True)
    drawn = max(fits, key=lambda fit: len(fit["rows"]))
    latent, groups = drawn["exhibits"]["latent"], drawn["prediction"]["columns"]["group"]
    points = principal_components(np.pad(latent - latent.mean(axis=0), ((0, 2), (0, 2))), 2)[0][:-2]
    entries = []
    for group in in_order_of_risk(groups):
        style: dict[str, Any] = {"color": group_colour(group), "linestyle": "", "marker": "o"}
        plane.plot(*points[groups == group].T, markersize=3.5, alpha=0.75, markeredgewidth=0, **style)
        entries.append((group, style))
    plane.set(xlabel="Component 1", ylabel="Component 2", xticks=[], yticks=[], title=f"Fold {drawn['fold']}, held out")
    legend(figure, entries, loc="outside right upper")
    caption = (
        "Left and middle: a line per fold, with a dot at the number of groups that it chose. Among numbers with high "
        f"indices, the fit to training survival decides. Right: the {latent.shape[1]} latent features that went with "
        "survival in one fold; where the colours meet, a patient's graded risk says more than their group."
    )
    return exhibit(figure, "clustering", f"From latent features to groups, for {drawn['outcome']}", caption)
