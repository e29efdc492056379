"""The claims that a cohort's results support: the rows of `claims.tsv`, from which the verdict is written."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Self

import numpy as np

from omicast.cohort.labels import join_with_and
from omicast.cohort.outcome import Outcome
from omicast.evaluation.bootstrap import widening
from omicast.evaluation.contest import Contest
from omicast.evaluation.design import Design
from omicast.evaluation.nonmolecular import MAX_TESTED_DONORS, select_variables
from omicast.evaluation.runs import MAIN_RUN
from omicast.evaluation.verdict import MIN_DONORS, best
from omicast.stats.conditional_test import CovarianceStatistic, TestResult, compute_joint_tests
from omicast.storage import load_tree, save_tree

COLUMNS = ("outcome", "claim", "status", "method", "metric", "estimate", "low", "high", "p_value", "reason")
BEATS_CHANCE = "beats_chance"
OMICS_SIGNAL = "omics_signal"
SIGNIFICANCE_LEVEL = 0.05
MIN_CASES = 5
CONFOUNDING_MARGIN = 0.5
"""In standard errors. Where a variable predicts the outcome, its adjustment is inexact, and leaves a positive bias."""
MAX_EXPLAINED_FRACTION = 0.75
"""Where the batches explain more of an outcome, their correction removes any signal, and no model beats chance."""


class Status(StrEnum):
    SUPPORTED = "supported"
    NOT_SHOWN = "not_shown"
    CONFOUNDED = "confounded"
    TOO_FEW = "too_few"


@dataclass(frozen=True)
class Claim:
    outcome: str
    claim: str
    status: Status
    method: str
    reason: str
    metric: str = ""
    estimate: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p_value: float = math.nan
    """Adjusted for the number of models and of outcomes."""
    model_p_values: dict[str, float] = field(default_factory=dict)
    """Of each model that was tested, adjusted in the same way."""

    @property
    def is_supported(self) -> bool:
        return self.status == Status.SUPPORTED


@dataclass(frozen=True)
class Claims:
    rows: list[Claim]
    """`beats_chance` and then `omics_signal`, for each contest in order."""

    def get_pair(self, contest_index: int) -> tuple[Claim, Claim]:
        return self.rows[2 * contest_index], self.rows[2 * contest_index + 1]

    def get_interpretation_warning(self, method: str, outcome: str) -> str:
        """Return why a model's features must not be read as biology, or an empty string if they may."""
        for row in self.rows:
            if (row.outcome, row.claim) != (outcome, OMICS_SIGNAL) or method not in {row.method, *row.model_p_values}:
                continue
            if not row.is_supported:
                return row.reason
            if row.model_p_values[method] < SIGNIFICANCE_LEVEL:
                return ""
        return f"{method} is not shown to find a molecular signal for {outcome}."

    def save(self, path: Path) -> None:
        save_tree([asdict(row) for row in self.rows], path)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls([Claim(**fields | {"status": Status(fields["status"])}) for fields in load_tree(path)])


@dataclass(frozen=True)
class ContestTests:
    """The results of one contest's tests, by model."""

    overall: dict[str, TestResult]
    molecular: dict[str, TestResult]
    conditional: dict[str, TestResult]


def evaluate_claims(contests: Sequence[Contest], design: Design) -> Claims:
    """Test both claims for every contest. Trained models are one family of tests, and saved models another."""
    shortages = [describe_insufficient_samples(contest, design) for contest in contests]
    tests = {index: _run_tests(contest, design) for index, contest in enumerate(contests) if not shortages[index]}
    for run in {contest.run for contest in contests}:
        family = [tests[index] for index in tests if contests[index].run == run]
        for results in zip(*(vars(member).values() for member in family), strict=True):
            _adjust_for_outcomes(results)
    rows = []
    for index, contest in enumerate(contests):
        if shortages[index]:
            names = (BEATS_CHANCE, OMICS_SIGNAL)
            p_values = dict.fromkeys(contest.models, 1.0)
            template = Claim(contest.outcome.name, "", Status.TOO_FEW, contest.winner, shortages[index])
            rows += [replace(template, claim=name, model_p_values=p_values) for name in names]
            continue
        chance_claim = _decide_beats_chance(contest, tests[index])
        rows += [chance_claim, _decide_omics_signal(contest, tests[index], chance_claim, design)]
    return Claims(rows)


def describe_insufficient_samples(contest: Contest, design: Design) -> str:
    """Return why no test can be made, or an empty string."""
    predictions = contest.models[contest.winner].predictions[contest.outcome.name].known()
    outcome = predictions.outcome
    donors = design.samples.donors[predictions.rows]
    if not len(donors):
        return "No sample that is new to the model has an outcome to score."
    if len(np.unique(donors)) < MIN_DONORS:
        return f"A test needs {MIN_DONORS} held-out donors."
    if outcome.kind == "survival" and len(np.unique(donors[outcome.events])) < MIN_CASES:
        return f"A test needs {MIN_CASES} held-out donors with the event."
    class_sizes = sorted(len(np.unique(donors[outcome.codes == code])) for code in range(len(outcome.classes)))
    if class_sizes and class_sizes[-2] < MIN_CASES:
        return f"A test needs two classes of {MIN_CASES} held-out donors each."
    return "" if contest.metric else "The outcome does not vary among the held-out samples."


def _run_tests(contest: Contest, design: Design) -> ContestTests:
    name = contest.outcome.name
    evidence = {model: contest.models[model].evidence[name] for model in contest.candidates}
    predictions = contest.models[contest.winner].predictions[name].known()
    min_p_value = _compute_min_p_value(predictions.outcome.take(np.unique(predictions.rows, return_index=True)[1]))

    def test_models(statistics: Mapping[str, CovarianceStatistic | None], margin: float = 0.0) -> dict[str, TestResult]:
        available = {model: statistic for model, statistic in statistics.items() if statistic}
        if not available:
            return {}
        shifted = [
            replace(statistic, correlation=statistic.correlation - margin * statistic.standard_error)
            for statistic in available.values()
        ]
        joint_results = compute_joint_tests(shifted, widening(predictions), design.seed)
        results = {}
        for (model, statistic), result in zip(available.items(), joint_results, strict=True):
            # The margin lowers the interval's lower limit and raises the p-value, but leaves the estimate as it is.
            shift = margin * statistic.standard_error
            high = float(np.minimum(result.high + shift, 1.0))
            results[model] = TestResult(result.correlation + shift, result.low, high, max(result.p_value, min_p_value))
        return results

    confounding_margin = CONFOUNDING_MARGIN if design.confounders.get(name) else 0.0
    return ContestTests(
        test_models({model: statistics.overall for model, statistics in evidence.items()}),
        test_models({model: statistics.molecular for model, statistics in evidence.items()}),
        test_models({model: statistics.conditional for model, statistics in evidence.items()}, confounding_margin),
    )


def _compute_min_p_value(outcome: Outcome) -> float:
    """Return the doubled probability that a random assignment of the class labels is the observed one."""
    if outcome.kind != "class":
        return 0.0
    class_sizes = outcome.one_hot.sum(axis=0)
    return 2 * math.exp(sum(math.lgamma(size + 1) for size in class_sizes) - math.lgamma(class_sizes.sum() + 1))


def _adjust_for_outcomes(results_by_outcome: Sequence[dict[str, TestResult]]) -> None:
    """Apply Holm's step-down adjustment over outcomes, in place."""
    tested = [results for results in results_by_outcome if results]
    previous_p_value = 0.0
    for rank, results in enumerate(sorted(tested, key=lambda results: results[_select_strongest(results)].p_value)):
        for model, result in results.items():
            adjusted = max((len(tested) - rank) * result.p_value, previous_p_value)
            results[model] = result._replace(p_value=min(adjusted, 1.0))
        previous_p_value = results[_select_strongest(results)].p_value


def _select_strongest(results: Mapping[str, TestResult]) -> str:
    return min(results, key=lambda model: (results[model].p_value, -np.nan_to_num(results[model].correlation, nan=-1)))


def _decide_beats_chance(contest: Contest, tests: ContestTests) -> Claim:
    name = contest.outcome.name
    if not tests.overall:
        return Claim(name, BEATS_CHANCE, Status.NOT_SHOWN, contest.winner, f"None of the chosen methods models {name}.")
    # A model may rank samples well and still, through an offset, err more than a constant does.
    chance = contest.get_chance_estimate()
    significant = {
        model: estimate
        for model, estimate in contest.candidates.items()
        if tests.overall[model].p_value < SIGNIFICANCE_LEVEL
        and best({"": chance, model: estimate}, contest.metric) == model
    }
    model = best(significant, contest.metric) if significant else contest.winner
    samples = "held-out donors" if contest.run == MAIN_RUN else "this cohort"
    if significant:
        reason = f"{model} predicts {name} in {samples} better than chance."
    elif tests.overall[model].p_value < SIGNIFICANCE_LEVEL:
        reason = f"The predictions of {model} correlate with {name}, but its score is no better than chance."
    else:
        reason = f"No model is shown to predict {name} in {samples} better than chance."
    estimate = contest.estimate(model)
    return Claim(
        name,
        BEATS_CHANCE,
        Status.SUPPORTED if significant else Status.NOT_SHOWN,
        model,
        reason,
        contest.metric,
        estimate.value,
        *estimate.interval,
        tests.overall[model].p_value,
        {model: result.p_value for model, result in tests.overall.items()},
    )


def _decide_omics_signal(contest: Contest, tests: ContestTests, chance_claim: Claim, design: Design) -> Claim:
    name = contest.outcome.name
    if not tests.conditional:
        return Claim(name, OMICS_SIGNAL, Status.NOT_SHOWN, contest.winner, f"No model of {name} reads a layer.")
    model = _select_strongest(tests.conditional)
    result = tests.conditional[model]
    variables = select_variables(design.nonmolecular_variables, design.samples, design.samples.outcomes[name])
    adjusted_for = join_with_and(variable.name for variable in variables)
    confounders = join_with_and(design.confounders.get(name, []))
    statistic = contest.models[model].evidence[name].conditional
    assert statistic is not None
    is_associated = tests.molecular[_select_strongest(tests.molecular)].p_value < SIGNIFICANCE_LEVEL
    is_corrected_away = name in design.confounded and statistic.explained_fraction > MAX_EXPLAINED_FRACTION
    beyond = f" beyond {adjusted_for}" if adjusted_for else ""
    if result.p_value < SIGNIFICANCE_LEVEL and chance_claim.is_supported:
        status = Status.SUPPORTED
        reason = f"The layers predict {name}{beyond}."
    elif confounders and (is_associated or is_corrected_away):
        status = Status.CONFOUNDED
        reason = f"The outcome {name} is confounded with {confounders}, and the layers are not shown to add to that."
    elif result.p_value < SIGNIFICANCE_LEVEL:
        status = Status.NOT_SHOWN
        reason = f"The layers correlate with {name}{beyond}, but no model is shown to beat chance."
    else:
        status = Status.NOT_SHOWN
        reason = f"The layers are not shown to predict {name}{beyond}."
    donor_count = len(contest.models[model].evidence[name].overall.donor_terms)
    if MIN_DONORS <= len(statistic.donor_terms) < min(donor_count, MAX_TESTED_DONORS):
        reason += f" The test used the {len(statistic.donor_terms):,} donors whose confounders are known."
    p_values = {model: result.p_value for model, result in tests.conditional.items()}
    return Claim(name, OMICS_SIGNAL, status, model, reason, "partial_correlation", *result, p_values)
