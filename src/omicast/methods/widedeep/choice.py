"""The paper's models on its feature sets, and the choice among them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data, Layer
from omicast.cohort.outcome import Outcome
from omicast.methods.widedeep.method import MODELS, WIDE_AND_DEEP
from omicast.methods.widedeep.ranking import RANKED_BY, feature_set, marks, one_hot, quarter
from omicast.stats.calibration import calibrate
from omicast.stats.folds import tuning_folds
from omicast.stats.losses import softmax
from omicast.stats.probe import probe, skill
from omicast.steps.base import Labelled, Learner, NestedLearner, Prediction, Trial
from omicast.steps.ensemble import NetworkEnsemble
from omicast.steps.forest import Forest
from omicast.steps.genotype_scan import COUNTS, INNER_FOLDS

MEMBERS = 4
SCHEDULE = {"batch": 128, "rate": 5e-3, "weight_decay": 0.1, "patience": 5, "averaging": 2.0, "min_batches": 4}
NOISE = 0.3
MIN_GAIN = 1.0
"""In standard errors. The best of many rankings is usually luck, so the p-values' gives way only to a clear lead."""


@dataclass
class ChosenModel(NestedLearner):
    """Picks a feature set and its size by a quick linear probe, and then the model that does best on that set.

    Probabilities are calibrated on the same trials, since the training samples flatter the features chosen on them.
    """

    name = "widedeep"
    sizes: dict[str, Any]
    seed: int = 0
    fixed: tuple[str, ...] = ()
    """The set and model of one of the paper's experiments, which then needs no choice."""
    set_: str = ""
    size_: int = 0
    """0 for the paper's top quarter."""
    model_: str = ""
    columns_: Array = field(default_factory=lambda: np.empty(0, np.int64))
    used_: dict[str, Array] = field(default_factory=dict)
    """Per layer, the features that the model reads."""
    centre_: Array = field(default_factory=lambda: np.empty(0))
    learner_: Learner | None = None
    slope_: float = 1.0
    offsets_: Array = field(default_factory=lambda: np.zeros(()))

    def inner_splits(self, data: Data, outcome: Outcome) -> list[tuple[Array, Array]]:
        folds = [] if self.fixed else tuning_folds(data.donors, outcome, INNER_FOLDS, self.seed)
        return [(train, test) for train, test in folds if np.ptp(outcome.codes[train])]

    def choose(self, trials: Sequence[Trial]) -> None:
        self.set_, self.model_ = self.fixed or ("association", "wide")
        if self.fixed or not trials:
            return
        observed = [test[1].one_hot for _, test in trials]
        sizes = [*(count for count in COUNTS if count < quarter(trials[0][0][0])), 0]
        sets = [(name, size) for name in RANKED_BY for size in sizes] + [("intersection", 0)]
        probed = [_probed(trial, sets) for trial in trials]
        margin = MIN_GAIN / np.sqrt(sum(map(len, observed)))
        skills = [
            skill([own[index] for own in probed], observed) - margin * (name != "association")
            for index, (name, _) in enumerate(sets)
        ]
        self.set_, self.size_ = sets[int(np.argmax(skills))]
        results = []
        for model in [*MODELS, *[WIDE_AND_DEEP] * (self.set_ == "intersection")]:
            rival = ChosenModel(self.sizes, self.seed, set_=self.set_, size_=self.size_, model_=model)
            scores = np.concatenate([rival.fit(*train).logits(test[0]) for train, test in trials])
            results.append((calibrate(scores, np.concatenate(observed)), model))
        (self.slope_, self.offsets_, _), self.model_ = min(results, key=lambda result: result[0].loss)

    def fit(self, data: Data, outcome: Outcome, tune_on: Labelled | None = None) -> Self:
        self.columns_ = feature_set(data, self.set_, self.size_ or quarter(data))
        network: dict[str, Any] = {"members": MEMBERS, "widths": self.sizes["deep"]}
        if self.model_ == WIDE_AND_DEEP:
            # Features that are not genotypes have no neighbours, so the deep part gets the leaders by p-value.
            near = np.flatnonzero(marks(data, "near") == 1)
            near = near if len(near) else feature_set(data, "association", quarter(data))
            network["wide"] = 3 * len(self.columns_)
            self.columns_ = np.append(self.columns_, np.setdiff1d(near, self.columns_))
        elif self.model_ == "wide":
            network["widths"] = (self.sizes["wide"],)
        names = [(name, feature) for name, layer in data.layers.items() for feature in layer.features]
        self.used_ = {
            name: np.array([names[at][1] for at in self.columns_ if names[at][0] == name], np.str_)
            for name in data.layers
        }
        self.centre_ = one_hot(data.matrix()[:, self.columns_]).mean(axis=0)
        schedule = SCHEDULE | {"epochs": self.sizes["epochs"]}
        self.learner_ = (
            Forest(trees=self.sizes["trees"], seed=self.seed)
            if self.model_ == "forest"
            else NetworkEnsemble("dense", network, schedule, NOISE, seed=self.seed)
        ).fit(self._encoded(data), outcome)
        return self

    def _encoded(self, data: Data) -> Data:
        values = one_hot(data.matrix()[:, self.columns_]) - self.centre_
        return Data(
            {"one_hot": Layer(values, np.arange(values.shape[1]), "numeric", np.ones(len(data), bool))}, data.donors
        )

    def logits(self, data: Data) -> Array:
        assert self.learner_ is not None
        logs = np.log(self.learner_.predict(self._encoded(data)).values.clip(1e-9))
        return logs - logs.mean(axis=1, keepdims=True)

    def predict(self, data: Data) -> Prediction:
        return Prediction(softmax(self.slope_ * self.logits(data) + self.offsets_))

    def reads(self, layer: str, features: Array) -> Array:
        return np.isin(features, self.used_.get(layer, features))

    def importance(self, data: Data, outcome: Outcome) -> Array:
        """A forest's impurity or a network's masking, summed over a feature's three columns, as shares."""
        assert self.learner_ is not None
        own = np.nansum(self.learner_.importance(self._encoded(data), outcome).reshape(-1, 3), axis=1)
        shares = np.full(data.matrix().shape[1], np.nan)
        shares[self.columns_] = own / max(np.abs(own).sum(), 1e-300)
        return shares

    def exhibits(self, data: Data) -> dict[str, Any]:
        layers = np.concatenate([np.full(len(layer.features), name) for name, layer in data.layers.items()])
        features = np.concatenate([layer.features for layer in data.layers.values()])
        ranks = {key: np.argsort(-marks(data, key), kind="stable").argsort() + 1 for key in RANKED_BY.values()}
        used = {"layer": layers, "feature": features, "confirmed": marks(data, "boruta") >= 1} | ranks
        return {"set": self.set_, "model": self.model_, "used": {key: one[self.columns_] for key, one in used.items()}}


def _probed(trial: Trial, sets: Sequence[tuple[str, int]]) -> list[Array]:
    (train, outcome), (test, _) = trial
    x, unseen = train.matrix(), test.matrix()
    chosen = (feature_set(train, name, size or quarter(train)) for name, size in sets)
    return [probe(x[:, columns], outcome.one_hot, unseen[:, columns]) for columns in chosen]
