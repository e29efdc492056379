"""The signature's classifiers: one for all classes, and one for each class against the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy.special import expit

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.methods.signature_svm import sweep
from omicast.methods.signature_svm.method import PAPER_GENES
from omicast.methods.signature_svm.sweep import Points, Sides
from omicast.stats import svm
from omicast.stats.calibration import calibrate
from omicast.stats.folds import tuning_folds
from omicast.stats.losses import softmax
from omicast.steps.base import Labelled, NestedLearner, Prediction, Trial
from omicast.steps.selection import by_rank

type Pair = tuple[Points, Points]


@dataclass
class SignatureClassifier(NestedLearner):
    """Expects standardised features that `AnovaSelection` has ranked."""

    name = "signature_classifier"
    keeps = "the training samples' classes and standardised values of the leading genes, as support vectors"
    strategies: tuple[str, ...]
    counts: tuple[int, ...]
    costs: tuple[float, ...]
    folds: int
    strategy: str | None = None
    genes: int | None = None
    """Each is chosen from the sweep unless given."""
    seed: int = 0
    classes_: int = 0
    counts_: list[int] = field(default_factory=list)
    costs_: Array = field(default_factory=lambda: np.empty(0))
    inner_auc_: Array = field(default_factory=lambda: np.empty(0))
    """Strategies by counts: the index of the best cost, and its score."""
    strategy_: str = ""
    genes_: int = 0
    training_: tuple[Array, ...] = ()
    vectors_: Array = field(default_factory=lambda: np.empty(0))
    multiclass_: dict[str, Any] = field(default_factory=dict)
    binary_: dict[str, Any] = field(default_factory=dict)
    """Of each kind of machine: `costs`, `weights`, `biases`, and the `slope` and `offsets` of its log odds. Those
    of one class against the rest also have their `thresholds` and `gradients`."""

    def inner_splits(self, data: Data, outcome: Outcome) -> list[tuple[Array, Array]]:
        return tuning_folds(data.donors, outcome, self.folds, self.seed)

    def choose(self, trials: Sequence[Trial]) -> None:
        (data, outcome), _ = trials[0]
        judged = tuning = [(_points(*train), _points(*test)) for train, test in trials]
        if len(trials) == 1:
            # The paper reads all else from its test curves, but tunes the cost in the training set.
            whole = judged[0][0]
            tuning = [(_take(whole, train), _take(whole, test)) for train, test in self.inner_splits(data, outcome)]
        available = min(train.values.shape[1] for train, _ in judged)
        self.classes_ = len(outcome.classes)
        self.counts_ = sorted({min(count, available) for count in (*self.counts, self.genes) if count})
        self._choose_signature(tuning, judged)
        self._choose_thresholds(tuning, judged)

    def _choose_signature(self, tuning: list[Pair], judged: list[Pair]) -> None:
        scores, truth = self._sweep(tuning), self._truth(judged)
        self.costs_ = sweep.separations(scores, self._truth(tuning)).mean(axis=-1).argmax(axis=-1)
        scores = self._at_best_costs(scores if judged is tuning else self._sweep(judged))
        self.inner_auc_ = sweep.multiclass_auc(*sweep.ordered_pairs(scores, truth))
        curves = sweep.separations(scores, truth).mean(axis=-1)
        row = self.strategies.index(self.strategy) if self.strategy else int(curves.max(axis=1).argmax())
        self.genes_ = min(self.genes or sweep.levelled_count(self.counts_, curves[row], len(truth)), self.counts_[-1])
        self.strategy_, cut = self.strategies[row], self.counts_.index(self.genes_)
        slope, offsets, _ = calibrate(scores[row, cut].astype(np.float64), truth)
        self.multiclass_ = {"costs": self.costs_[row, cut : cut + 1], "slope": slope, "offsets": offsets}

    def _choose_thresholds(self, tuning: list[Pair], judged: list[Pair]) -> None:
        def tried(pairs: list[Pair]) -> Array:
            return self._decisions(pairs, self.strategy_, svm.one_against_rest, [self.genes_])[0]

        scores, cases = tried(tuning), self._truth(judged).T
        costs = sweep.separations(scores, self._truth(tuning)).argmax(axis=0)
        scores = (scores if judged is tuning else tried(judged))[costs, :, np.arange(self.classes_)].astype(np.float64)
        fits = [
            calibrate(np.outer(own, [0, 1]), np.eye(2)[case.astype(int)])
            for own, case in zip(scores, cases, strict=True)
        ]
        self.binary_ = {
            "costs": costs,
            "slope": np.array([fit.slope for fit in fits]),
            "offsets": np.array([fit.offsets[1] - fit.offsets[0] for fit in fits]),
            "thresholds": np.array(list(map(sweep.youden_threshold, scores, cases, strict=True))),
        }

    def fit(self, data: Data, outcome: Outcome, tune_on: Labelled | None = None) -> Self:
        training = _points(data, outcome)
        self.training_, self.genes_ = tuple(training), min(self.genes_, training.values.shape[1])
        values, codes = sweep.balanced(training, self.strategy_, self.seed)
        self.vectors_ = np.ascontiguousarray(values[:, : self.genes_])
        for machines, sides in ((self.multiclass_, svm.one_against_one), (self.binary_, svm.one_against_rest)):
            machines |= self._trained(self.vectors_, sides(codes, self.classes_), machines["costs"])
        own = training.values[:, : self.genes_]
        self.binary_["gradients"] = svm.mean_gradients(own, self.vectors_, self.binary_["weights"])
        return self

    def predict(self, data: Data) -> Prediction:
        scores = svm.couple(self._decide(data, self.multiclass_), self.classes_)
        return Prediction(softmax(self.multiclass_["slope"] * scores + self.multiclass_["offsets"]))

    def importance(self, data: Data, outcome: Outcome) -> Array:
        importance = np.full(len(order := by_rank(data)), np.nan)
        importance[order[: self.genes_]] = np.abs(self.binary_["gradients"]).max(axis=0)
        return importance

    def exhibits(self, data: Data) -> dict[str, Any]:
        training, binary = Points(*self.training_), self.binary_
        held_out = Points(data.matrix()[:, by_rank(data)], np.empty(0))
        values, codes = sweep.balanced(training, self.strategy_, self.seed)
        # GSEA needs a long list, so where the signature is shorter than the paper's, further machines rank that many.
        values = values[:, : max(self.genes_, PAPER_GENES)]
        weights = self._trained(values, svm.one_against_rest(codes, self.classes_), binary["costs"])["weights"]
        names = [(name, feature) for name, layer in data.layers.items() for feature in layer.features.tolist()]
        layers, features = np.array(names)[by_rank(data)[: values.shape[1]]].T
        gradients = svm.mean_gradients(training.values[:, : values.shape[1]], values, weights)
        return {
            "strategy": self.strategy_,
            "genes": self.genes_,
            "counts": self.counts_,
            "inner_auc": self.inner_auc_,
            "sweep": self._at_best_costs(self._sweep([(training, held_out)])),
            "against_rest": expit(binary["slope"] * self._decide(data, binary) + binary["offsets"]),
            "thresholds": expit(binary["slope"] * binary["thresholds"] + binary["offsets"]),
            "class_importance": {"layers": layers, "features": features, "scores": gradients},
        }

    def _truth(self, pairs: list[Pair]) -> Array:
        return np.eye(self.classes_)[np.concatenate([test.codes for _, test in pairs])]

    def _decisions(self, pairs: list[Pair], strategy: str, sides: Sides, counts: list[int]) -> Array:
        found = []
        for training, test in pairs:
            values, codes = sweep.balanced(training, strategy, self.seed, sweep.MOST_SWEPT)
            found.append(sweep.decisions(values, sides(codes, self.classes_), test.values, counts, self.costs))
        return np.concatenate(found, axis=-2)

    def _sweep(self, pairs: list[Pair]) -> Array:
        """Strategies by counts by costs by test samples by classes."""
        each = (self._decisions(pairs, one, svm.one_against_one, self.counts_) for one in self.strategies)
        return np.array([svm.couple(decisions, self.classes_) for decisions in each])

    def _at_best_costs(self, scores: Array) -> Array:
        return np.take_along_axis(scores, self.costs_[:, :, None, None, None], axis=2)[:, :, 0]

    def _trained(self, values: Array, sides: Array, costs: Array) -> dict[str, Array]:
        tried = self.costs[: costs.max() + 1]
        weights, biases = svm.train(next(svm.rbf_kernels(values, values, [values.shape[1]])), sides, tried)
        machines = np.arange(len(sides))
        return {"weights": weights[costs, machines], "biases": biases[costs, machines]}

    def _decide(self, data: Data, machines: dict[str, Any]) -> Array:
        values = data.matrix()[:, by_rank(data)[: self.genes_]].astype(np.float64)
        kernels = svm.in_parts(values, self.vectors_.astype(np.float64))
        return np.vstack([kernel @ machines["weights"].T for _, kernel in kernels]) + machines["biases"]


def _points(data: Data, outcome: Outcome) -> Points:
    return Points(data.matrix()[:, by_rank(data)], outcome.codes)


def _take(points: Points, rows: Array) -> Points:
    return Points(points.values[rows], points.codes[rows])
