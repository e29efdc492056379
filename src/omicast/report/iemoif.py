"""IE-MOIF's own figures, from held-out samples."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import ListedColormap
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.evaluation.design import Design
from omicast.evaluation.features import TOP, rank_features
from omicast.evaluation.fitting import Fit
from omicast.figures import Exhibit, colour, exhibit, grid, legend, panels, scatter_groups, short
from omicast.report.wording import number
from omicast.stats.association import strongest
from omicast.stats.components import variable_features
from omicast.steps.feature_map import to_plane

type Rows = list[tuple[object, ...]]

MAX_CLASSES, MAX_FOLDS, MAX_LAYERS = 7, 10, 6


def omics_map(outcome: Outcome, fit: Fit) -> tuple[Exhibit, Rows]:
    shown = fit["exhibits"]
    cells, codes = shown["cells"], outcome.codes[fit["rows"]]
    layers, layer_of = np.unique(shown["cell_layers"], return_inverse=True)
    classes = [code for code in range(len(outcome.classes)) if (codes == code).any()][:MAX_CLASSES]
    columns = min(len(classes) + 1, 4 if len(classes) > 5 else 3)
    lines = -(-(len(classes) + 1) // columns)
    figure, all_axes = panels(columns, lines, width=9.6, height=0.5 + 2.8 * lines)

    def picture(values: Array) -> Array:
        image = np.full((cells[:, 1:].max() + 1,) * 2, np.nan)
        image[cells[:, 1], cells[:, 2]] = values
        return image

    palette = ListedColormap([colour(index) for index in range(len(layers))])
    all_axes[0].imshow(picture(layer_of), cmap=palette, vmin=-0.5, vmax=len(layers) - 0.5, interpolation="none")
    all_axes[0].set_title("Layer of each cell")
    entries = [(short(name, 16), {"color": colour(index), "linewidth": 6}) for index, name in enumerate(layers)]
    legend(figure, entries, loc="outside lower left", ncols=6)
    means = [shown["cell_values"][codes == code].mean(axis=0) for code in classes]
    limit = max(np.quantile(np.abs(means), 0.99), 1e-6) if means else 1
    for axes, code, mean in zip(all_axes[1:], classes, means, strict=False):
        image = axes.imshow(picture(mean), cmap="RdBu_r", vmin=-limit, vmax=limit, interpolation="none")
        axes.set_title(f"{short(outcome.classes[code], 18)} ({(codes == code).sum()} held out)")
    if means:
        figure.colorbar(image, ax=all_axes, shrink=0.7, label="Mean, in training deviations")
    for axes in all_axes:
        axes.set_axis_off()
    caption = (
        "The first fold's map: each cell is a feature, and similar features lie together. Regions that are red in "
        "one class and blue in another are what the transformers can use."
    )
    rows = zip(shown["cell_layers"], shown["cell_features"], *cells.T, strict=True)
    return exhibit(figure, "map", f"The omics map for {outcome.name}", caption), [(outcome.name, *row) for row in rows]


def recurrence(outcome: Outcome, fits: Sequence[Fit]) -> Exhibit:
    folds = [fit["importance"] for fit in fits if fit["importance"]][:MAX_FOLDS]
    ranked = sorted(rank_features(outcome.name, folds), key=lambda one: -one.folds_top)
    layers = sorted({one.layer for one in ranked})[:MAX_LAYERS]
    figure, all_axes = grid(len(layers), least_width=4.4, row_height=3.3)
    largest = max(scores.max() for fold in folds for _, scores in fold.values())
    for index, (axes, layer) in enumerate(zip(all_axes, layers, strict=True)):
        leading = [one.feature for one in ranked if one.layer == layer][:TOP]
        for position, fold in enumerate(folds, 1):
            names, scores = fold.get(layer, (np.empty(0), np.empty(0)))
            top = [i for i in strongest(scores, TOP) if scores[i] > 0 and names[i] in leading]
            sizes = 6 + 90 * scores[top] / largest
            axes.scatter([position] * len(top), [leading.index(names[i]) for i in top], sizes, color=colour(index))
        axes.set_yticks(range(len(leading)), [short(name, 20) for name in leading], fontsize=7.5)
        axes.set(title=short(layer), xlabel="Fold", xticks=range(1, len(folds) + 1))
        axes.set(xlim=(0.5, len(folds) + 0.5), ylim=(len(leading) - 0.3, -0.7))
        axes.grid(axis="y")
    caption = (
        f"A dot marks a fold in which masking the feature was among the {TOP} most harmful of its layer; larger is "
        "more harmful. Trust the features that recur."
    )
    return exhibit(figure, "recurrence", f"Features that recur over folds, for {outcome.name}", caption)


def embedding(outcome: Outcome, fits: Sequence[Fit], data: Data, design: Design) -> tuple[Exhibit, Rows]:
    raw = np.hstack([variable_features(layer.values) for layer in data.layers.values()])
    raw /= raw.std(axis=0).clip(1e-6)
    spaces = {
        "raw": ("Raw data", [raw[fit["rows"]] for fit in fits]),
        "class_token": ("Class token", [fit["exhibits"]["embedding"] for fit in fits]),
    }
    # Each fold's networks have their own space, so folds are embedded and clustered apart; the largest is drawn.
    drawn = max(range(len(fits)), key=lambda index: len(fits[index]["rows"]))
    figure, all_axes = panels(2, width=9.6, height=3.6)
    rows: Rows = []
    for axes, (space, (title, parts)) in zip(all_axes, spaces.items(), strict=True):
        indices = []
        for index, (fit, part) in enumerate(zip(fits, parts, strict=True)):
            codes, points = outcome.codes[fit["rows"]], to_plane(part, "tsne", design.seed)
            indices.append(_rand_index(part[codes >= 0], codes[codes >= 0], design.seed))
            ids = design.samples.ids[fit["rows"]]
            rows += [
                (outcome.name, space, name, fit["fold"], *at, indices[-1]) for name, at in zip(ids, points, strict=True)
            ]
            if index == drawn:
                entries = scatter_groups(axes, points, codes, outcome.classes)
        score = f": adjusted Rand index {number(float(np.nanmean(indices)))}" if np.isfinite(indices).any() else ""
        axes.set(title=title + score, xlabel="t-SNE 1", ylabel="t-SNE 2", xticks=[], yticks=[])
    legend(figure, entries, loc="outside right upper")
    caption = (
        f"Held-out samples of fold {fits[drawn]['fold']}. The index, a mean over folds, compares k-means clusters with "
        "the classes: 0 is chance, 1 a perfect match. A higher one on the right means that the networks drew the "
        "classes apart in samples that they never saw."
    )
    return exhibit(figure, "embedding", f"Samples before and after the transformers, for {outcome.name}", caption), rows


def _rand_index(points: Array, codes: Array, seed: int) -> float:
    if not 1 < (classes := len(np.unique(codes))) < len(codes):
        return np.nan
    return adjusted_rand_score(codes, KMeans(classes, n_init=10, random_state=seed).fit_predict(points))
