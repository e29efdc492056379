"""Puts the report together."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from omicast import __version__
from omicast.cohort.data import Data
from omicast.cohort.labels import counted
from omicast.cohort.outcome import Outcome
from omicast.evaluation.contest import Contest
from omicast.evaluation.runs import MAIN_RUN
from omicast.figures import Exhibit
from omicast.ingest.qc import LayerQC
from omicast.paths import WORKFLOW
from omicast.report import score_figures
from omicast.report.class_figures import class_figures
from omicast.report.findings import Findings
from omicast.report.fit_figures import number_figure, survival_figure
from omicast.report.hidden_ids import HiddenIds
from omicast.report.layer_figure import layer_figure
from omicast.report.manuscript import methods_paragraphs
from omicast.report.tables import audit_table, comparison_tables, variant_table
from omicast.report.verdicts import Verdict, write_verdict
from omicast.report.wording import number


def write_report(
    findings: Findings,
    data: Data,
    qc: Sequence[LayerQC],
    papers: Mapping[str, list[Exhibit]],
    page: Path,
    text: Path,
) -> None:
    cohort, design = findings.cohort, findings.design
    hidden = HiddenIds.of(cohort, design.samples.ids.tolist(), qc, design.samples.inferred_donor_columns)
    qc = [hidden.qc(one) for one in qc]
    description, cautions = hidden.text(cohort.description), hidden.notes(findings.cautions)
    verdicts = [write_verdict(findings, index) for index in range(len(findings.contests))] or [
        Verdict("", "The layers are ready. The cohort names no outcome, so nothing was modelled.", [])
    ]
    for index, contest in enumerate(findings.contests):
        if contest.run == MAIN_RUN:
            verdicts[index].points.extend(_collect_method_findings(findings, index, papers))
    loader = FileSystemLoader(WORKFLOW / "resources" / "report")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    templates.filters["address"] = lambda svg: f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    templates.filters["counted"] = counted
    html = templates.get_template("report.html").render(
        cohort=cohort,
        description=description,
        version=__version__,
        samples=len(data),
        donors=len(np.unique(data.donors)),
        validation=design.splits.summary,
        verdicts=verdicts,
        cautions=cautions,
        sections=[_section(findings, contest, hidden) for contest in findings.contests if contest.outcome.known.any()],
        papers={name: list(map(hidden.exhibit, exhibits)) for name, exhibits in papers.items() if exhibits},
        cohort_methods=findings.methods,
        warnings={name: _collect_warnings(findings, name) for name in papers},
        notes=hidden.notes([*design.samples.notes, *design.splits.notes]),
        layers=[(one, _look_at(one, data, findings)) for one in qc],
        methods=methods_paragraphs(findings, qc),
    )
    page.write_text(html, encoding="utf-8")
    lines = [line for one in verdicts for line in (one.headline, *(f"  {point}" for point in one.points))]
    text.write_text("\n".join(filter(None, [description, *lines, *cautions])) + "\n", encoding="utf-8")


def _collect_method_findings(findings: Findings, contest_index: int, papers: Mapping[str, list[Exhibit]]) -> list[str]:
    """Return what the methods' own analyses say of an outcome. They do not adjust for its confounders."""
    omics_claim = findings.claims.get_pair(contest_index)[1]
    is_in_doubt = not omics_claim.is_supported and findings.design.confounders.get(omics_claim.outcome)
    prefix = "Not adjusted for confounders: " if is_in_doubt else ""
    statements = [exhibit.verdict for exhibits in papers.values() for exhibit in exhibits if exhibit.verdict]
    return [prefix + text for outcome, text in statements if outcome == omics_claim.outcome]


def _collect_warnings(findings: Findings, method: str) -> list[str]:
    """Return, for each outcome that `method` models without a supported molecular signal, the reason."""
    outcomes = [contest.outcome.name for contest in findings.contests if method in contest.models]
    return list(filter(None, (findings.claims.get_interpretation_warning(method, outcome) for outcome in outcomes)))


def _look_at(qc: LayerQC, data: Data, findings: Findings) -> Exhibit | None:
    """A genotype layer has a section of its own."""
    return layer_figure(qc.name, data.layers[qc.name], findings.design.samples) if qc.name in data.layers else None


def _section(findings: Findings, contest: Contest, hidden: HiddenIds) -> dict[str, Any]:
    outcome, held_out = contest.outcome, contest.run == MAIN_RUN
    figures = [score_figures.comparison(contest), None if hidden.groups else score_figures.by_group(findings, contest)]
    if outcome.kind == "class":
        figures += class_figures(contest)
    elif outcome.kind == "number":
        figures.append(number_figure(contest))
    else:
        figures.append(survival_figure(contest, findings.design.samples.donors))
    scores, other_scores = comparison_tables(contest)
    return {
        "title": outcome.name if held_out else f"{outcome.name} by {contest.winner}",
        "about": _about(outcome),
        "scores": scores,
        "other_scores": other_scores,
        "figures": list(filter(None, figures)),
        "audit": audit_table(contest) if held_out else None,
        "audit_figure": score_figures.audit(contest),
        "leaks": {name: p for name in contest.models if held_out and (p := findings.methods[name].published)},
        "variants": variant_table(findings, contest),
        "features": [
            one for name in reversed(contest.models) if (one := score_figures.features(findings, contest, name))
        ],
    }


def _about(outcome: Outcome) -> str:
    values = outcome.values[outcome.known]
    if outcome.kind == "class":
        detail = ", ".join(
            f"{n:,.0f} {name}" for name, n in zip(outcome.classes, outcome.one_hot.sum(axis=0), strict=True)
        )
    elif outcome.kind == "number":
        detail = f"median {number(np.median(values))}, from {number(values.min())} to {number(values.max())}"
    else:
        detail = f"{counted(int(outcome.events.sum()), 'event')}, median time {number(np.median(values), 1)}"
    return f"Known for {counted(len(values), 'sample')}: {detail}."
