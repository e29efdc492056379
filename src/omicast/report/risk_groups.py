"""i-Modern's held-out risk groups: whether they differ, what they add, and who is in them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from omicast.arrays import Array
from omicast.cohort.labels import join_with_and
from omicast.cohort.samples import Samples
from omicast.evaluation.predictions import Predictions
from omicast.evaluation.risk_groups import ALPHA, AddedValue, Separation, shows_higher_risk
from omicast.figures import COLOURS, GREY, Exhibit, exhibit, legend, panels, short
from omicast.methods.base import AS_PUBLISHED, DEFAULT_VARIANT, HELD_OUT
from omicast.methods.imodern.naming import HIGH, LOW, NO_GROUP, in_order_of_risk
from omicast.report.fit_figures import kaplan_meier
from omicast.report.wording import number

MAX_LEVELS, MAX_FOLDS = 8, 20


def group_colour(name: str) -> str:
    rank = name.rpartition("_")[2]
    between = COLOURS[2 + (int(rank) % 6 if rank.isdigit() else 0)]
    return {LOW: COLOURS[0], HIGH: COLOURS[1], NO_GROUP: GREY}.get(name, between)


def exact_p(p: float) -> str:
    return f"{p:.2g}" if p > 1e-300 else "< 1e-300"


def _p(p: float) -> str:
    return f"p {'= ' * (p > 1e-300)}{exact_p(p)}"


def _ratio(test: Separation | AddedValue) -> str:
    if not test.high < 1e6:
        return "unknown"
    return f"{number(test.hazard_ratio)} ({number(test.low)} to {number(test.high)})"


def curves(patients: Predictions, test: Separation, counts: Sequence[int]) -> Exhibit:
    """`counts` holds the number of groups that each fold found."""
    name, title = patients.outcome.name, f"Held-out risk groups for {patients.outcome.name}"
    if not test.patients:
        finding = (
            "imodern found no risk groups: in no fold did latent features that go with survival divide the training "
            "patients into groups with signatures. Everyone has the same risk."
        )
        return Exhibit("groups", title, finding, verdict=(name, finding))
    finding = (
        f"imodern's held-out risk groups {'differ' if test.shown else 'are not shown to differ'} in survival: the "
        f"highest-risk group, {test.high_risk:,} of {test.patients:,} patients, has hazard ratio {_ratio(test)} "
        f"against the rest (log-rank {_p(test.p)})."
    )
    figure, (axes,) = panels(width=8.4, height=3.4)
    entries = []
    for group in in_order_of_risk(patients.columns["group"]):
        own, style = patients.take(patients.columns["group"] == group), {"color": group_colour(group)}
        kaplan_meier(axes, own.outcome, own.rows, **style)
        entries.append((f"{group}: {len(own.rows):,} patients, {own.outcome.events.sum():,} events", style))
    legend(figure, entries, loc="outside right upper")
    caption = (
        f"{finding} Each patient was assigned by a model that never saw them, and is compared within their fold. The "
        f"folds found {join_with_and([str(count) if count > 1 else 'no' for count in counts[:MAX_FOLDS]])} groups."
    )
    return replace(exhibit(figure, "groups", title, caption), verdict=(name, finding))


def beyond_covariates(outcome: str, tests: Sequence[AddedValue]) -> Exhibit:
    title = f"What the groups add to the covariates, for {outcome}"
    if not tests:
        return Exhibit("added_value", title, "There is no covariate to compare with. Name some under 'covariates'.")
    group, risk = tests
    adds, graded = map(shows_higher_risk, tests)
    finding = (
        f"imodern's held-out groups {'add' if adds else 'are not shown to add'} to the covariates "
        f"({group.covariates}): allowing for those, the highest-risk group has hazard ratio {_ratio(group)}, "
        f"{_p(group.p)}."
    )
    if graded and not adds:
        finding += f" Its graded risk does ({_p(risk.p)})."
    table = [["Term", "Hazard ratio beside the covariates", "Likelihood-ratio p"]]
    table += [[test.term, _ratio(test), exact_p(test.p)] for test in tests]
    caption = f"{finding} Each row is a Cox model of held-out patients, with a baseline for each fold."
    return Exhibit("added_value", title, caption, table=table, verdict=(outcome, finding))


def audit(tests: Sequence[Separation]) -> Exhibit | None:
    own = [test for test in tests if test.variant == DEFAULT_VARIANT and not test.layer]
    protocols = {HELD_OUT.name: "Held out", AS_PUBLISHED: "As published"}
    noise = {key: [test for test in own if test.protocol == key and test.shuffle] for key in protocols}
    if not all(noise.values()):
        return None
    figure, all_axes = panels(2, width=9.6, height=1.9)
    for axes, is_shuffled in zip(all_axes, (False, True), strict=True):
        for place, protocol in enumerate(protocols):
            for test in (test for test in own if test.protocol == protocol and bool(test.shuffle) == is_shuffled):
                style: dict[str, Any] = {
                    "color": COLOURS[place],
                    "fillstyle": "none" if test.hazard_ratio < 1 else "full",
                }
                axes.plot(-np.log10(max(test.p, 1e-300)), place, "o", alpha=0.7, clip_on=False, **style)
        axes.axvline(-np.log10(ALPHA), color=GREY, linestyle="--", linewidth=0.8)
        axes.set(title="Shuffled survival" if is_shuffled else "Real survival", xlabel="\N{MINUS SIGN}log10 log-rank p")
        axes.set(yticks=[0, 1], yticklabels=protocols.values(), ylim=(1.6, -0.6), xlim=(0, None))
    honest, claimed = noise.values()
    finding = (
        f"On shuffled survival, the published protocol of imodern finds a group of higher risk (p < {ALPHA:g}) in "
        f"{sum(test.shown for test in claimed)} of {len(claimed)} shuffles (at best "
        f"{_p(min(test.p for test in claimed))}); the held-out protocol does in "
        f"{sum(test.shown for test in honest) or 'none'}."
    )
    caption = (
        f"{finding} The dashed line is p = {ALPHA:g}. On the right there is nothing to find, so a full dot beyond the "
        "line is a false claim. At a hollow one, the highest-risk group did better than the rest. A run that found no "
        "groups stands at zero."
    )
    title = f"The log-rank test under audit, for {own[0].outcome}"
    return replace(exhibit(figure, "audit", title, caption), verdict=(own[0].outcome, finding))


def assignments(tests: Sequence[Separation]) -> Exhibit:
    table = [["Groups assigned", "Patients", "Hazard ratio", "Log-rank p", "C-index", "Match with the clusters"]]
    for test in (test for test in tests if not test.shuffle and test.patients):
        label = f"from {short(test.layer)} alone" if test.layer else "from all of a patient's layers"
        label = "as published" if test.protocol == AS_PUBLISHED else label
        scores = ["" if np.isnan(score) else number(score) for score in (test.c_index, test.balanced_accuracy)]
        label = label if test.variant == DEFAULT_VARIANT else f"by the variant {short(test.variant)}"
        table.append([label, f"{test.patients:,}", _ratio(test), exact_p(test.p), *scores])
    caption = (
        "A layer whose row is close to the first can stand alone for a new patient; one that is not listed has no "
        "signature. The last column is the paper's own score, the balanced accuracy with which the classifier "
        "repeats the highest-risk cluster. It can be high where the groups say nothing about survival."
    )
    return Exhibit("assignments", f"One layer or all, for {tests[0].outcome}", caption, table=table)


def composition(patients: Predictions, samples: Samples) -> Exhibit | None:
    """The groups against the cohort's classes and covariates."""
    groups = patients.columns["group"]
    names, rows = in_order_of_risk(groups), []
    traits: dict[str, Array] = {
        name: np.array([*outcome.classes, ""])[outcome.codes]
        for name, outcome in samples.outcomes.items()
        if outcome.kind == "class"
    }
    for name, values in (samples.covariates | traits).items():
        values = values[patients.rows]
        if values.dtype.kind != "U":
            known = (values[(groups == group) & ~np.isnan(values)] for group in names)
            rows.append([f"{short(name)}, median", *(f"{np.median(own):.4g}" if len(own) else "" for own in known)])
        elif len(levels := np.unique(values[values != ""])) <= MAX_LEVELS:
            for level in levels.tolist():
                own = groups[values == level]
                cells = [f"{(own == group).sum():,} ({(own == group).mean():.0%})" for group in names]
                rows.append([f"{short(name)}: {short(level)}", *cells])
    caption = (
        "Held-out groups against what the sheet knows; percentages are of the row. A group that matches a known class "
        "has rediscovered it."
    )
    title = f"Who is in each group, for {patients.outcome.name}"
    return Exhibit("composition", title, caption, table=[["", *names], *rows]) if rows else None
