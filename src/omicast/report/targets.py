"""i-Modern's signatures in the model of all samples, ranked by Olden's weights, and the candidate targets."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.evaluation.fitting import Fit
from omicast.figures import COLOURS, GREY, Exhibit, exhibit, grid, legend, panels, short
from omicast.methods.imodern.naming import one_per_donor
from omicast.methods.imodern.networks import GroupNetworks
from omicast.methods.imodern.risk import GroupRisk
from omicast.methods.imodern.signatures import Signatures
from omicast.stats.cox import cox_screen, hazard_ratio
from omicast.steps.pipeline import Pipeline

TARGETS, SHOWN, MAX_LAYERS = 80, 15, 9


class Signature(NamedTuple):
    """A row of `signatures.tsv` and `targets.tsv`."""

    outcome: str
    layer: str
    feature: str
    olden: float
    rank_in_layer: int
    group_p: float
    hazard_ratio: float
    low: float
    high: float
    wald_p: float
    log_rank_p: float
    folds_selected: int


def ranked_signatures(model: Pipeline, data: Data, outcome: Outcome, fits: Sequence[Fit]) -> list[Signature]:
    """The largest weight first. `data` has been through the model's transformers."""
    chosen, risk = model.transformers[-1], model.learner
    assert isinstance(chosen, Signatures) and isinstance(risk, GroupRisk) and isinstance(risk.classifier, GroupNetworks)
    if not data.layers:
        return []
    recurring = Counter((key, one) for fit in fits for key, (names, _) in fit["importance"].items() for one in names)
    weights, signatures = risk.classifier.olden(), []
    for name, layer in data.layers.items():
        own, weights = np.split(weights, [len(layer.features)])
        rows = one_per_donor(data.donors, layer.present & outcome.known)
        rows = rows if len(rows) else np.flatnonzero(outcome.known)[:1]
        cox = cox_screen(layer.values[rows], outcome.values[rows], outcome.events[rows])
        for rank, i in enumerate(np.argsort(-np.abs(own), kind="stable"), 1):
            feature, tests = str(layer.features[i]), (cox.wald_p[i], cox.score_p[i])
            start = (outcome.name, name, feature, own[i], rank, chosen.p_[name][i])
            signatures.append(
                Signature(*start, *hazard_ratio(cox.beta[i], cox.se[i]), *tests, recurring[name, feature])
            )
    return sorted(signatures, key=lambda one: -abs(one.olden))


def olden_figure(signatures: Sequence[Signature]) -> Exhibit:
    sizes = Counter(one.layer for one in signatures)
    layers = sorted(list(sizes)[:MAX_LAYERS])
    figure, all_axes = grid(len(layers), least_width=5.4, row_height=3.1)
    for axes, layer in zip(all_axes, layers, strict=True):
        own = [one for one in signatures if one.layer == layer][:SHOWN]
        axes.barh(range(len(own)), [one.olden for one in own], color=[COLOURS[int(one.olden > 0)] for one in own])
        axes.set_yticks(range(len(own)), [short(one.feature, 20) for one in own], fontsize=7.5)
        axes.set(title=f"{short(layer, 18)} ({sizes[layer]:,})", xlabel="Olden's weight", xlim=(-1, 1))
        axes.set_ylim(SHOWN - 0.4, -0.6)
    sides = {"a higher value points away from the highest-risk group": COLOURS[0], "points to it": COLOURS[1]}
    entries = [(side, {"color": shade, "linewidth": 6}) for side, shade in sides.items()]
    legend(figure, entries, loc="outside upper center", ncols=2)
    caption = (
        "The signatures that weigh most in the saved network, with each layer's number of signatures. Correlated "
        "signatures share their weight, so the order among near-equals means little."
    )
    return exhibit(figure, "olden", f"Signatures of the groups, for {signatures[0].outcome}", caption)


def targets_figure(targets: Sequence[Signature], folds: int) -> Exhibit:
    shown = [one for one in targets[: SHOWN + 5] if one.high < 1e6]
    figure, (axes,) = panels(width=7.4, height=1 + 0.2 * len(shown))
    for place, one in enumerate(shown):
        shade = COLOURS[int(one.hazard_ratio > 1)]
        axes.plot(np.log2([one.low, one.high]), [place, place], color=shade, linewidth=1)
        axes.plot(np.log2(one.hazard_ratio), place, "o", color=shade, markersize=4)
    labels = [f"{short(one.feature, 24)} ({short(one.layer, 12)}), {one.folds_selected}/{folds}" for one in shown]
    axes.set_yticks(range(len(shown)), labels, fontsize=7.5)
    axes.axvline(0, color=GREY, linestyle="--", linewidth=0.8)
    axes.set(xlabel="log2 hazard ratio, per deviation or per mutation", ylim=(len(shown), -1))
    caption = (
        f"The first of the {len(targets)} in targets.tsv, each with the folds in which it was a signature. They were "
        "chosen with these patients' survival, so the intervals flatter them: they are candidates for another cohort "
        "to test, and an association is no proof that a target can be treated."
    )
    return exhibit(figure, "targets", f"Candidate targets, for {targets[0].outcome}", caption)
