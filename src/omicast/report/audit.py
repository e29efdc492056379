"""What the verdict says of the audit."""

from omicast.cohort.labels import join_with_and
from omicast.evaluation.contest import Contest
from omicast.evaluation.runs import Run
from omicast.evaluation.verdict import LOWER_IS_BETTER
from omicast.methods.base import AS_PUBLISHED
from omicast.report.findings import Findings
from omicast.report.wording import metric_name, number


def audit_points(findings: Findings, contest: Contest) -> list[str]:
    papers = {name: one for name in contest.models if (one := findings.methods[name].published)}
    if not findings.cohort.audit:
        hint = f"To see what the published protocol of {join_with_and(list(papers))} would claim, set 'audit: true'."
        return [hint] * bool(papers)
    points, reasons, label = list[str](), [], metric_name(contest.metric)
    for name, protocol in papers.items():
        honest, claimed = contest.row(name), contest.row(name, run=Run(protocol=AS_PUBLISHED))
        if not honest or not claimed:
            continue
        gap = (round(claimed.value, 2) - round(honest.value, 2)) * (-1 if contest.metric in LOWER_IS_BETTER else 1)
        within = honest.low <= claimed.value <= honest.high
        effect = f"an inflation of {number(gap)}" + ", within the held-out interval" * within
        points.append(
            f"The published protocol of {name} lets test samples into training. It would have claimed {label} "
            f"{number(claimed.value)} where the held-out score is {number(honest.value)}: "
            f"{effect if gap > 0 else 'no inflation'}."
        )
        if noise := contest.row(name, run=Run(protocol=AS_PUBLISHED, labels="shuffled")):
            points[-1] += f" On shuffled labels, where nothing can be learned, it claims {number(noise.value)}."
        if gap > 0 and not within and protocol.in_plain_words:
            reasons.append((gap, len(points), protocol.in_plain_words))
    if reasons:
        # One explanation, of the largest inflation, keeps the verdict short.
        points.insert(*max(reasons)[1:])
    if noise := contest.row(contest.winner, run=Run(labels="shuffled")):
        points.append(
            f"On shuffled labels, held-out {contest.winner} scores {label} {number(noise.value)} "
            f"({number(noise.low)} to {number(noise.high)})."
        )
    return points
