"""The verdict on each outcome, written from its claims."""

from dataclasses import dataclass

import numpy as np

from omicast.cohort.labels import counted, join_with_and
from omicast.evaluation.claims import Claim, Status
from omicast.evaluation.confounding import METRIC
from omicast.evaluation.contest import Contest
from omicast.evaluation.runs import MAIN_RUN
from omicast.evaluation.trained_on import COLUMN as TRAINED_ON_COLUMN
from omicast.evaluation.verdict import LOWER_IS_BETTER, Contrast, best, contrasts, optimism
from omicast.report.audit import audit_points
from omicast.report.findings import Findings
from omicast.report.wording import capital, metric_name, number, p_value, with_interval


@dataclass(frozen=True)
class Verdict:
    outcome: str
    headline: str
    points: list[str]
    tone: str = "plain"
    """`good` only where `omics_signal` is supported, and `caution` where it is confounded."""


def write_verdict(findings: Findings, contest_index: int) -> Verdict:
    contest = findings.contests[contest_index]
    chance_claim, omics_claim = findings.claims.get_pair(contest_index)
    name = contest.outcome.name
    is_external = contest.run != MAIN_RUN
    row = contest.row(contest.winner)
    if not is_external and (not contest.candidates or row is None):
        cause = "none of the chosen methods models it" if len(contest.models) == 1 else "the test samples do not vary"
        return Verdict(name, f"There is no verdict on {name}: {cause}.", [])

    scores = contest.models[contest.winner]
    sample_count = len(np.unique(scores.predictions[name].known().rows))
    if is_external:
        points = [_score(contest, f"{counted(sample_count, 'sample')} of this cohort")]
        if name == next(iter(scores.predictions)):
            points += scores.notes
    else:
        points = [_score(contest, counted(sample_count, "held-out sample"))]
    if chance_claim.status == Status.TOO_FEW:
        points.append(chance_claim.reason)
    else:
        points += _describe_tests(findings, contest, chance_claim, omics_claim)
    points += _describe_unlike_samples(contest)
    if not is_external:
        points += audit_points(findings, contest)
        if preselected := [layer for layer, spec in findings.cohort.layers.items() if spec.preselected]:
            points.append(
                f"These scores are optimistic: the features of {join_with_and(preselected)} were chosen upstream with "
                "labels, which no split here can undo."
            )
    tone = {Status.SUPPORTED: "good", Status.CONFOUNDED: "caution"}.get(omics_claim.status, "plain")
    return Verdict(name, _write_headline(contest, chance_claim, omics_claim), list(filter(None, points)), tone)


def _write_headline(contest: Contest, chance_claim: Claim, omics_claim: Claim) -> str:
    """Only a supported `omics_signal` gets a headline that says "beats chance"."""
    name = contest.outcome.name
    model = chance_claim.method
    is_external = contest.run != MAIN_RUN
    if omics_claim.status == Status.TOO_FEW:
        if is_external:
            return f"The saved model {model} predicted {name} for {counted(len(contest.outcome.values), 'sample')}."
        return f"{model} scores best for {name}, on too few test donors to trust."
    if omics_claim.is_supported:
        if is_external:
            return f"The saved model {model} beats chance for {name} in this cohort. {omics_claim.reason}"
        if model == contest.winner:
            return f"{model} is the best model for {name}, and it beats chance. {omics_claim.reason}"
        return f"{model} beats chance for {name}. {omics_claim.reason}"
    if omics_claim.status == Status.CONFOUNDED or chance_claim.is_supported:
        return f"Scored by the saved model {model}. {omics_claim.reason}" if is_external else omics_claim.reason
    if is_external:
        return f"The saved model {model} is not shown to beat chance for {name} in this cohort."
    return f"The best model for {name}, {model}, is not shown to beat chance."


def _describe_tests(findings: Findings, contest: Contest, chance_claim: Claim, omics_claim: Claim) -> list[str]:
    points = [f"Against chance, ignoring any confounder: {p_value(chance_claim.p_value)} for {chance_claim.method}."]
    if np.isfinite(omics_claim.estimate):
        low = number(omics_claim.low)
        high = number(omics_claim.high)
        points.append(
            f"Given all that is not molecular, what {omics_claim.method} predicts from the layers has a partial "
            f"correlation of {number(omics_claim.estimate)} with the outcome ({low} to {high}; "
            f"{p_value(omics_claim.p_value)})."
        )
    if contest.outcome.name in findings.design.confounded:
        points.append(_within_batches(contest))
    if contest.run == MAIN_RUN:
        points += [_clinical(contest, omics_claim), *_rivals(contest)]
    return points


def _describe_unlike_samples(contest: Contest) -> list[str]:
    points = []
    for model, scores in contest.models.items():
        predictions = scores.predictions[contest.outcome.name]
        if "unlike" not in predictions.columns:
            continue
        if TRAINED_ON_COLUMN in predictions.columns:
            predictions = predictions.take(predictions.columns[TRAINED_ON_COLUMN] == 0)
        if unlike_count := len(np.unique(predictions.rows[predictions.columns["unlike"] != ""])):
            samples = counted(len(np.unique(predictions.rows)), "sample")
            points.append(
                f"{model} marks {unlike_count:,} of {samples} as unlike its training samples. Their probabilities, "
                "sets and intervals may not hold, and none is marked sure."
            )
    return points


def _score(contest: Contest, samples: str) -> str:
    metrics = dict.fromkeys([contest.metric, *(["balanced_accuracy"] if contest.outcome.kind == "class" else [])])
    rows = [row for metric in metrics if (row := contest.row(contest.winner, metric))]
    rows = rows or [row for row in [contest.row(contest.winner, "accuracy")] if row]
    return f"{capital(join_with_and([with_interval(row) for row in rows]))}, on {samples}." if rows else ""


def _within_batches(contest: Contest) -> str:
    within = contest.models[contest.winner].within_batches.get(contest.outcome.name)
    if within is None:
        return (
            "No batch has held-out samples that differ in this outcome, so nothing can tell biology from batch, and "
            "batch correction removes both. Add a batch that has both kinds of sample."
        )
    low, high = map(number, within.interval)
    return (
        f"Comparing only samples of one batch, {contest.winner} has {metric_name(METRIC[contest.outcome.kind])} "
        f"{number(within.value)} (95% interval {low} to {high})."
    )


def _difference(contrast: Contrast, contest: Contest) -> str:
    gain, low, high = (number(value) for value in (contrast.gain, contrast.low, contrast.high))
    return f"a gain in {metric_name(contest.metric)} of {gain} ({low} to {high}; {p_value(contrast.p)})"


def _clinical(contest: Contest, omics_claim: Claim) -> str:
    if "clinical" not in contest.models:
        return "There is no clinical baseline, as no covariate may predict this outcome. Name some under 'covariates'."
    molecular = {name: one for name, one in contest.candidates.items() if name != "clinical"}
    if not molecular:
        return "No molecular model was run for this outcome."
    baseline = contest.get_covariate_baseline()
    if baseline is contest.estimate("chance"):
        clinical_score = number(contest.estimate("clinical").value)
        return f"The clinical baseline scores {clinical_score}, no better than chance, so it sets no higher bar."
    leader = best(molecular, contest.metric)
    contrast = contrasts(molecular, baseline, contest.metric)[leader]
    if contrast.better:
        relation = "beats" if omics_claim.is_supported else "scores above"
    else:
        relation = "is worse than" if contrast.worse else "is not shown to beat"
    difference = _difference(contrast, contest)
    sentence = f"{leader} {relation} the clinical baseline, which scores {number(baseline.value)}: {difference}."
    if contrast.better and not omics_claim.is_supported:
        sentence += " That gain is not shown to be molecular."
    return sentence


def _rivals(contest: Contest) -> list[str]:
    others = {name: one for name, one in contest.candidates.items() if name != contest.winner}
    if not others:
        return []
    own, luck = contest.estimate(contest.winner), optimism(contest.candidates, contest.metric)
    expected = own.value + (luck if contest.metric in LOWER_IS_BETTER else -luck)
    close = [name for name, one in contrasts(others, own, contest.metric).items() if not one.worse]
    return [
        f"Allowing for {contest.winner} being the best of {len(contest.candidates)} models, expect "
        f"{metric_name(contest.metric)} {number(expected)}. "
        + (f"It is not clearly ahead of {join_with_and(close)}." if close else "It is clearly ahead.")
    ]
