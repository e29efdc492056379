"""The report's tables of scores."""

from collections.abc import Sequence
from dataclasses import dataclass

from omicast.evaluation.contest import Contest
from omicast.evaluation.runs import Run
from omicast.evaluation.scores import Metric
from omicast.methods.base import AS_PUBLISHED, DEFAULT_VARIANT, HELD_OUT
from omicast.report.findings import Findings
from omicast.report.wording import capital, metric_name, number

LEADING = {
    "class": ("auc", "balanced_accuracy", "accuracy", "f1_macro", "mcc", "brier"),
    "number": ("r2", "rmse", "mae", "medae"),
    "survival": ("c_index", "ibs"),
}
AUDIT_RUNS = {
    "held out": Run(),
    "as published": Run(protocol=AS_PUBLISHED),
    "held out, shuffled labels": Run(labels="shuffled"),
    "as published, shuffled labels": Run(protocol=AS_PUBLISHED, labels="shuffled"),
}


@dataclass(frozen=True)
class Row:
    label: str
    note: str
    cells: list[tuple[str, str]]
    """Each a value and its interval."""
    best: bool = False


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[Row]


def _table(contest: Contest, entries: Sequence[tuple[str, str, str, Run]], metrics: Sequence[str]) -> Table:
    """`entries` are each a label, a note, a model and a run."""
    metrics = [name for name in metrics if any(contest.row(model, name, run) for *_, model, run in entries)]
    rows = [
        Row(
            label,
            note,
            [_cell(contest.row(model, name, run)) for name in metrics],
            len(entries) > 1 and not note and (model, run) == (contest.winner, contest.run),
        )
        for label, note, model, run in entries
    ]
    return Table([capital(metric_name(name)) for name in metrics], rows)


def _cell(row: Metric | None) -> tuple[str, str]:
    return (number(row.value, 3), f"{number(row.low)} to {number(row.high)}") if row else ("", "")


def comparison_tables(contest: Contest) -> tuple[Table, Table]:
    """The leading metrics, and the rest."""
    entries = [(name, "", name, contest.run) for name in contest.models]
    leading = LEADING[contest.outcome.kind]
    rest = [name for name in contest.models[contest.winner].estimates[contest.outcome.name] if name not in leading]
    return _table(contest, entries, leading), _table(contest, entries, rest)


def audit_table(contest: Contest) -> Table | None:
    entries = [
        (name, note, name, run)
        for name in contest.candidates
        for note, run in AUDIT_RUNS.items()
        if contest.row(name, run=run)
    ]
    audited = any(run.protocol != HELD_OUT.name or run.labels != "real" for *_, run in entries)
    return _table(contest, entries, LEADING[contest.outcome.kind]) if audited else None


def variant_table(findings: Findings, contest: Contest) -> Table | None:
    entries = []
    for name in contest.models:
        method = findings.methods.get(name)
        variants = method.comparisons(list(findings.cohort.layers)) if method and not method.own_tables else {}
        variants = {variant: meaning for variant, meaning in variants.items() if contest.row(name, run=Run(variant))}
        variants = {DEFAULT_VARIANT: "the method itself"} | variants if variants else {}
        entries += [(f"{name}: {variant}", meaning, name, Run(variant)) for variant, meaning in variants.items()]
    return _table(contest, entries, LEADING[contest.outcome.kind]) if entries else None
