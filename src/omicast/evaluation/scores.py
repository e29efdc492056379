"""All that a method's fits come to: metrics with intervals, predictions and features."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from omicast.arrays import Array
from omicast.cohort.outcome import Outcome
from omicast.evaluation.bootstrap import DRAWS, Estimate, estimates, over_shuffles
from omicast.evaluation.confounding import several_batches, within_batches
from omicast.evaluation.design import Design
from omicast.evaluation.evidence import Evidence, compute_evidence
from omicast.evaluation.features import Feature, rank_features
from omicast.evaluation.nonmolecular import select_testable_samples, select_variables
from omicast.evaluation.predictions import Predictions
from omicast.evaluation.runs import MAIN_RUN, Run
from omicast.evaluation.shuffling import shuffled
from omicast.methods.base import HELD_OUT
from omicast.methods.registry import ALWAYS
from omicast.steps.covariates import BESIDE
from omicast.storage import load_tree, save_tree

LEADING_FEATURES = 15


class Metric(NamedTuple):
    """A row of `metrics.tsv`."""

    method: str
    variant: str
    outcome: str
    protocol: str
    labels: str
    metric: str
    value: float
    low: float
    high: float
    n: int


@dataclass
class Scores:
    method: str
    metrics: list[Metric] = field(default_factory=list)
    predictions: dict[str, Predictions] = field(default_factory=dict)
    """Of the main run, by outcome."""
    estimates: dict[str, dict[str, Estimate]] = field(default_factory=dict)
    """Of the main run, by outcome and metric, for paired tests."""
    features: dict[str, list[Feature]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    within_batches: dict[str, Estimate] = field(default_factory=dict)
    """Of the main run, by outcome: the score when only samples of one batch are compared."""
    evidence: dict[str, Evidence] = field(default_factory=dict)
    """Of the main run, by outcome: the statistics behind the claims."""
    covariate_estimates: dict[str, dict[str, Estimate]] = field(default_factory=dict)
    """As `estimates`, for a model that reads layers and covariates when it is given the covariates only."""

    def add(self, run: Run, predictions: Predictions, measured: dict[str, Estimate]) -> None:
        outcome, samples = predictions.outcome.name, len(np.unique(predictions.known().rows))
        variant, protocol, labels = astuple(run)
        self.metrics += [
            Metric(self.method, variant, outcome, protocol, labels, name, one.value, *one.interval, samples)
            for name, one in measured.items()
        ]

    def add_evidence(self, predictions: Predictions, molecular_values: Array | None, design: Design) -> None:
        """Test `predictions`, and `molecular_values`, which the same models predicted without the covariates."""
        name = predictions.outcome.name
        if not predictions.known().outcome.varies:
            return
        samples = design.samples
        variables = select_variables(design.nonmolecular_variables, samples, samples.outcomes[name])
        self.evidence[name] = compute_evidence(
            predictions,
            molecular_values,
            samples.donors,
            variables,
            select_testable_samples(variables, design.confounders.get(name, ()), samples.donors),
            folds_are_studies=design.splits.folds_are_studies and len(np.unique(predictions.folds)) > 1,
        )

    def find(self, outcome: str, metric: str, run: Run = MAIN_RUN) -> Metric | None:
        wanted = (run.variant, outcome, run.protocol, run.labels, metric)
        return next((row for row in self.metrics if row[1:6] == wanted), None)

    def save(self, path: Path) -> None:
        """Keeps only the leading features; `features.tsv` has the rest."""
        leading = {outcome: features[:LEADING_FEATURES] for outcome, features in self.features.items()}
        save_tree(asdict(replace(self, features=leading)), path)

    @classmethod
    def load(cls, path: Path) -> Self:
        tree = load_tree(path)
        return cls(
            tree["method"],
            [Metric(*row) for row in tree["metrics"]],
            {name: Predictions(**p | {"outcome": Outcome(**p["outcome"])}) for name, p in tree["predictions"].items()},
            _load_estimates(tree["estimates"]),
            {name: [Feature(*row) for row in rows] for name, rows in tree["features"].items()},
            tree["notes"],
            {name: Estimate(**one) for name, one in tree["within_batches"].items()},
            {name: Evidence.from_tree(fields) for name, fields in tree["evidence"].items()},
            _load_estimates(tree["covariate_estimates"]),
        )


def _load_estimates(tree: dict[str, Any]) -> dict[str, dict[str, Estimate]]:
    return {
        outcome: {metric: Estimate(**fields) for metric, fields in by_metric.items()}
        for outcome, by_metric in tree.items()
    }


def estimate_alternative(
    outcome: Outcome, fits: Sequence[dict[str, Any]], alternatives: Sequence[dict[str, Any]], design: Design
) -> dict[str, Estimate]:
    """Score other predictions of the main run's folds, on the same bootstrap draws as the main run."""
    replaced: list[dict[str, Any]] = [
        fit | {"prediction": alternative | {"columns": {}}} for fit, alternative in zip(fits, alternatives, strict=True)
    ]
    predictions = Predictions.gather(outcome, replaced)
    return estimates(predictions, design.samples.donors, design.seed, folds_are_studies=design.splits.folds_are_studies)


def _add_claim_inputs(scores: Scores, predictions: Predictions, fits: Sequence[dict[str, Any]], design: Design) -> None:
    """A method that reads covariates beside the layers leaves its predictions from each side in its exhibits."""
    if scores.method in ALWAYS:
        scores.add_evidence(predictions, None, design)
        return
    without_covariates = [fit["exhibits"].get("without", {}).get(BESIDE) for fit in fits]
    molecular_values = [
        (other or fit["prediction"])["values"] for fit, other in zip(fits, without_covariates, strict=True)
    ]
    scores.add_evidence(predictions, np.concatenate(molecular_values), design)
    if any(without_covariates):
        outcome = design.samples.outcomes[predictions.outcome.name]
        from_covariates = [fit["exhibits"]["covariates"] for fit in fits]
        scores.covariate_estimates[outcome.name] = estimate_alternative(outcome, fits, from_covariates, design)


def score_runs(method: str, design: Design, runs: Mapping[Run, Sequence[dict[str, Any]]]) -> Scores:
    """From each run's fits, as `fit_run` gives them."""
    scores, samples = Scores(method), design.samples
    for run, fits in runs.items():
        by_study = design.splits.folds_are_studies and run.protocol == HELD_OUT.name and run.labels == "real"
        for name in dict.fromkeys(fit["outcome"] for fit in fits):
            own = [fit for fit in fits if fit["outcome"] == name]
            shuffles, measured = sorted({fit["shuffle"] for fit in own}), []
            for shuffle in shuffles:
                outcome = shuffled(samples.outcomes[name], samples, design.seed, shuffle)
                predictions = Predictions.gather(outcome, [fit for fit in own if fit["shuffle"] == shuffle])
                draws = max(DRAWS // len(shuffles), 200)
                measured.append(
                    estimates(predictions, samples.donors, design.seed + shuffle, draws, folds_are_studies=by_study)
                )
            scores.add(run, predictions, over_shuffles(measured))
            if run == MAIN_RUN:
                scores.predictions[name], scores.estimates[name] = predictions, measured[0]
                scores.features[name] = rank_features(name, [fit["importance"] for fit in own])
                _add_claim_inputs(scores, predictions, own, design)
                if several_batches(outcome, samples) and (within := within_batches(predictions, samples, design.seed)):
                    scores.within_batches[name] = within
    return scores
