"""The reductions and models that the paper compares itself with (its section 2.5). They are scored, never saved."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import torch
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import euclidean_distances
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from omicast.arrays import Array
from omicast.cohort.data import Data, Layer
from omicast.cohort.outcome import Outcome
from omicast.methods.moals.network import LAST_GAIN, Dense
from omicast.methods.moals.phases import Labels
from omicast.stats.components import principal_axes
from omicast.stats.folds import inner_folds
from omicast.stats.losses import softmax
from omicast.steps.base import LUCK, Labelled, Learner, Prediction, Transformer, labelled
from omicast.steps.device import training
from omicast.steps.forest import Forest
from omicast.steps.joint import JointLearner
from omicast.steps.pipeline import total_luck
from omicast.steps.ridge import Ridge
from omicast.steps.training import Schedule, train

COMPONENTS = 4
NEIGHBOURS, MIN_DISTANCE = 10, 0.05
GAMMA, COSTS = 0.001, (1, 10, 100)
TREES, DEPTH = 100, 5
HIDDEN = (32, 32, 32)
SCHEDULE = Schedule(epochs=25, batch=32, rate=2e-3, weight_decay=0.1, averaging=5, min_batches=6)


@dataclass
class Reduction(Transformer):
    """All layers become one of a few coordinates. Expects centred features with a total variance of 1."""

    projection: Literal["pca", "umap"]
    seed: int = 0
    reference_: Any = field(default=None, repr=False)
    """The principal axes, or the training samples."""
    umap_: Any = field(default=None, repr=False)

    def fit(self, data: Data, outcome: Outcome) -> Self:
        x = data.matrix()
        if self.projection == "pca":
            # The paper's kernel width suits features of variance 1 each.
            self.reference_ = principal_axes(x, COMPONENTS, COMPONENTS) * x.shape[1] ** 0.5
            return self
        from umap.umap_ import UMAP

        options = {"min_dist": MIN_DISTANCE, "metric": "precomputed", "random_state": self.seed, "n_jobs": 1}
        with warnings.catch_warnings(action="ignore"):
            self.umap_ = UMAP(min(NEIGHBOURS, len(x) - 2), min(COMPONENTS, len(x) - 2), **options)
            self.umap_.fit(euclidean_distances(x))
        self.reference_ = x
        return self

    def fit_transform(self, data: Data, outcome: Outcome) -> Data:
        self.fit(data, outcome)
        return self.transform(data) if self.umap_ is None else self._as_layer(data, self.umap_.embedding_)

    def transform(self, data: Data) -> Data:
        if self.umap_ is None:
            return self._as_layer(data, data.matrix() @ self.reference_)
        with warnings.catch_warnings(action="ignore"):
            return self._as_layer(data, self.umap_.transform(euclidean_distances(data.matrix(), self.reference_)))

    def _as_layer(self, data: Data, points: Array) -> Data:
        names = np.arange(points.shape[1]).astype(np.str_)
        # The coordinates inherit the selection bias of their inputs, which decides whether learners are recalibrated.
        about = {LUCK: np.full(len(names), total_luck(data) / len(names))}
        layer = Layer(np.nan_to_num(points).astype(np.float32), names, "numeric", np.ones(len(data), bool), about)
        return replace(data, layers={self.projection: layer})


@dataclass
class Classic(Learner):
    """A scikit-learn classifier or regressor, tuned over `grid` by inner folds of whole donors."""

    estimator: Any
    grid: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    classes_: int = 0

    def fit(self, data: Data, outcome: Outcome, tune_on: Labelled | None = None) -> Self:
        self.classes_, y = len(outcome.classes), outcome.codes if outcome.classes else outcome.values
        folds = [fold for fold in inner_folds(data.donors, outcome.strata, 3, self.seed) if np.ptp(y[fold[0]])]
        if self.grid and folds:
            scoring = "accuracy" if outcome.classes else "neg_mean_squared_error"
            self.estimator = GridSearchCV(self.estimator, self.grid, scoring=scoring, cv=folds)
        self.estimator.fit(data.matrix(), y)
        return self

    def predict(self, data: Data) -> Prediction:
        x, chances = data.matrix(), np.zeros((len(data), self.classes_))
        if not self.classes_:
            return Prediction(self.estimator.predict(x).astype(np.float64))
        if hasattr(self.estimator, "predict_proba"):
            chances[:, self.estimator.classes_] = self.estimator.predict_proba(x)
        else:
            margins = self.estimator.decision_function(x)
            chances[:, self.estimator.classes_] = softmax(np.c_[-margins, margins] if margins.ndim == 1 else margins)
        return Prediction(chances)


@dataclass
class OnStandardised(Learner):
    """A learner that needs coordinates of variance 1."""

    learner: Learner
    scaler_: Any = None

    def fit(self, data: Data, outcome: Outcome, tune_on: Labelled | None = None) -> Self:
        self.scaler_ = StandardScaler().fit(data.matrix())
        self.learner.fit(self._scaled(data), outcome)
        return self

    def _scaled(self, data: Data) -> Data:
        return data.with_values(dict.fromkeys(data.layers, self.scaler_.transform(data.matrix())))

    def predict(self, data: Data) -> Prediction:
        return self.learner.predict(self._scaled(data))


@dataclass
class ThreeLayers(Learner):
    seed: int = 0
    fitted_: Any = None

    def fit(self, data: Data, outcome: Outcome, tune_on: Labelled | None = None) -> Self:
        with training(self.seed):
            x, labels = torch.as_tensor(data.matrix()), Labels.of(outcome, data.donors)
            network = Dense(1, (x.shape[1], *HIDDEN, len(labels.task.offsets)), 0.0, LAST_GAIN)
            rows = [torch.arange(len(x))]
            network = train(network, rows, lambda one, batch: labels.loss(one(x[batch]), batch).sum(), None, SCHEDULE)
        if outcome.kind == "class":
            # It learned from classes of equal weight; the other models answer for the classes' real shares.
            labels.task.offsets += np.log(outcome.one_hot.sum(axis=0) + 0.5)
        self.fitted_ = network.cpu().requires_grad_(False), labels.task
        return self

    def predict(self, data: Data) -> Prediction:
        network, task = self.fitted_
        return task.prediction(network(torch.from_numpy(data.matrix())[None])[0].double().numpy())


@dataclass
class EachOutcome(JointLearner):
    """A separate model of one family for each outcome that the paper tries that family on."""

    trusts_selection = True
    family: str
    seed: int = 0
    learners_: dict[str, Learner] = field(default_factory=dict)

    def fit_all(self, data: Data, outcomes: Sequence[Outcome]) -> dict[str, Learner]:
        for outcome in outcomes:
            if learner := self._learner(outcome.kind):
                self.learners_[outcome.name] = learner.fit(*labelled(data, outcome))
        return self.learners_

    def _learner(self, kind: str) -> Learner | None:
        match self.family, kind:
            case "svm", "class":
                return Classic(SVC(gamma=GAMMA), {"C": COSTS}, self.seed)
            case "svm", "number":
                scaled = TransformedTargetRegressor(SVR(gamma=GAMMA), transformer=StandardScaler())
                return Classic(scaled, {"regressor__C": COSTS}, self.seed)
            case "forest", "class":
                return Classic(RandomForestClassifier(TREES, max_depth=DEPTH, random_state=self.seed))
            case "forest", "number":
                return Classic(RandomForestRegressor(TREES, max_depth=DEPTH, random_state=self.seed))
            case "forest", "survival":
                return Forest(trees=TREES, seed=self.seed)
            case "network", "class" | "number":
                return OnStandardised(ThreeLayers(self.seed))
            case "cox", "survival":
                return OnStandardised(Ridge(seed=self.seed))
        return None

    def predict(self, data: Data, outcome: str = "") -> Prediction:
        return self.learners_[outcome or next(iter(self.learners_))].predict(data)
