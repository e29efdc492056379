"""The models that were scored on the same samples for one outcome."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from omicast.cohort.outcome import Outcome
from omicast.evaluation.bootstrap import Estimate
from omicast.evaluation.confounding import BY_CHANCE
from omicast.evaluation.design import Design
from omicast.evaluation.runs import EXTERNAL_RUN, MAIN_RUN, Run
from omicast.evaluation.scores import Metric, Scores
from omicast.evaluation.trained_on import unseen
from omicast.evaluation.verdict import HEADLINES, best
from omicast.methods.registry import ALWAYS


@dataclass(frozen=True)
class Contest:
    outcome: Outcome
    models: dict[str, Scores]
    run: Run = MAIN_RUN

    @cached_property
    def metric(self) -> str:
        """The one that ranks the models; empty where the samples define none."""
        measured = [scores.estimates[self.outcome.name] for scores in self.models.values()]
        return next(
            (name for name in HEADLINES[self.outcome.kind] if all(name in by_metric for by_metric in measured)), ""
        )

    @cached_property
    def candidates(self) -> dict[str, Estimate]:
        return {name: self.estimate(name) for name in self.models if name != "chance" and self.metric}

    @cached_property
    def winner(self) -> str:
        return best(self.candidates, self.metric) if self.candidates else next(iter(self.models))

    def estimate(self, model: str) -> Estimate:
        return self.models[model].estimates[self.outcome.name][self.metric]

    def row(self, model: str, metric: str = "", run: Run | None = None) -> Metric | None:
        return self.models[model].find(self.outcome.name, metric or self.metric, run or self.run)

    def get_chance_estimate(self) -> Estimate:
        """Return the score of the `chance` model, or the metric's value under chance where that was not run."""
        if "chance" in self.models:
            return self.estimate("chance")
        return Estimate(BY_CHANCE.get(self.metric, np.nan), np.empty(0))

    def get_covariate_baseline(self) -> Estimate:
        """Return the best score that needs no layer: of `chance`, `clinical`, or a model given its covariates only.

        The verdict and `stack/layers.tsv` both measure gains from this one baseline.
        """
        baselines = {name: self.estimate(name) for name in ALWAYS if name in self.models}
        for name, scores in self.models.items():
            if estimate := scores.covariate_estimates.get(self.outcome.name, {}).get(self.metric):
                baselines[name] = estimate
        return baselines[best(baselines, self.metric)]


def build_contests(design: Design, all_scores: Sequence[Scores], saved_models: Collection[str] = ()) -> list[Contest]:
    """Return a contest for each outcome of the trained methods, and then one for each outcome of a saved model."""
    contests = []
    for name, outcome in design.samples.outcomes.items():
        trained = [scores for scores in all_scores if scores.method not in saved_models and name in scores.predictions]
        # Without a covariate to use, the clinical model is chance under another name.
        models = {scores.method: scores for scores in trained if scores.method != "clinical" or scores.features[name]}
        if models:
            contests.append(Contest(outcome, models))
    for scores in all_scores:
        if scores.method in saved_models:
            new_predictions = {name: unseen(predictions) for name, predictions in scores.predictions.items()}
            models = {scores.method: replace(scores, predictions=new_predictions)}
            contests += [Contest(predictions.outcome, models, EXTERNAL_RUN) for predictions in new_predictions.values()]
    return contests
