"""Step 3: the latent features that go with survival are clustered into risk groups."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist

from omicast.arrays import Array, at_random
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.methods.imodern.latent import LATENT
from omicast.methods.imodern.naming import one_per_donor
from omicast.stats.cox import cox_model, cox_screen
from omicast.stats.folds import inner_folds
from omicast.stats.log_rank import log_rank
from omicast.stats.medoids import calinski_harabasz, partition_around_medoids, silhouette
from omicast.steps.base import Transformer
from omicast.steps.landmarks import LANDMARKS

MEMBERS = "members"
"""In `Data.derived`: samples by groups, one-hot, from the lowest risk. One column means that there are no groups."""
OUT_OF_FOLD = "out_of_fold_hazards"
"""In `Data.derived` of training samples: each one's inner fold, and the log hazard ratio of its group in a clustering
that did not see its survival. NaN for a sample without them."""
MIN_GROUP = 3
INNER_FOLDS = 3


def relative_hazards(outcome: Outcome, members: Array) -> Array:
    """Each group's events over those expected. Half an event on both sides keeps a small group's finite."""
    test = log_rank(outcome.values, outcome.events, members)
    return (test.observed + 0.5) / (test.expected + 0.5)


def _nearest(points: Array, medoids: Array) -> Array:
    return cdist(points, medoids).argmin(axis=1)


def _criterion(outcome: Outcome, labels: Array) -> float:
    """The Bayesian information criterion of a Cox model of the groups (Volinsky and Raftery 2000)."""
    indicators = np.eye(labels.max() + 1)[labels, 1:]
    model = cox_model(indicators, outcome.values, outcome.events, np.zeros(len(labels)))
    return float(labels.max() * np.log(outcome.events.sum()) - 2 * model.log_likelihood)


@dataclass
class RiskGroups(Transformer):
    """A sample belongs to its nearest medoid. A large cohort's medoids are found in a random part of it (CLARA)."""

    name = "risk_groups"
    supervised = True
    keeps = "the latent features of one training sample per group"
    alpha: float = 0.05
    groups: tuple[int, ...] = (2, 3, 4, 5, 6)
    """The numbers of groups to try."""
    weighted: bool = True
    """Whether distances are in log hazards. If not, a large difference that hardly bears on survival can decide."""
    shortlist: float = 0.6
    """Partitions whose indices reach this share of the best are told apart by how well they fit survival.

    The indices alone favour two groups even where a third is distinct and has a hazard of its own.
    """
    columns_: Array = field(default_factory=lambda: np.empty(0, np.int64))
    weights_: Array = field(default_factory=lambda: np.empty(0))
    medoids_: Array = field(default_factory=lambda: np.empty((1, 0)))
    indices_: Array = field(default_factory=lambda: np.empty((0, 3)))
    """Per partition that was judged: its number of groups, silhouette and Calinski-Harabasz index."""

    def fit(self, data: Data, outcome: Outcome) -> Self:
        rows = one_per_donor(data.donors, outcome.known)
        outcome = outcome.take(rows)
        screen = cox_screen(data.derived[LATENT][rows], outcome.values, outcome.events)
        self.columns_ = np.flatnonzero((screen.wald_p < self.alpha) & (screen.score_p < self.alpha))
        self.weights_ = screen.beta[self.columns_] if self.weighted else np.ones(len(self.columns_))
        points = self._points(data)[rows]
        self.medoids_, partitions, indices = points[:1] * 0, [], []
        some = at_random(np.arange(len(points)), LANDMARKS)
        distances = cdist(points[some], points[some])
        for count in (count for count in self.groups if len(self.columns_) and count * MIN_GROUP <= len(rows)):
            medoids = points[some[partition_around_medoids(distances, count)]]
            labels = _nearest(points, medoids)
            if np.bincount(labels[some], minlength=count).min() >= MIN_GROUP:
                partitions.append(medoids[np.argsort(relative_hazards(outcome, np.eye(count)[labels]), kind="stable")])
                indices.append((count, silhouette(distances, labels[some]), calinski_harabasz(points, labels)))
        if partitions:
            self.indices_ = np.array(indices)
            # The two indices vote, each as a share of its own best.
            votes = (self.indices_ / self.indices_.max(axis=0).clip(1e-12))[:, 1:].clip(0).sum(axis=1)
            close = [one for one, vote in zip(partitions, votes, strict=True) if vote >= self.shortlist * votes.max()]
            self.medoids_ = min(close, key=lambda one: _criterion(outcome, _nearest(points, one)))
        return self

    def fit_transform(self, data: Data, outcome: Outcome) -> Data:
        data = self.fit(data, outcome).transform(data)
        return replace(data, derived=data.derived | {OUT_OF_FOLD: self._cross_validate_hazards(data, outcome)})

    def _cross_validate_hazards(self, data: Data, outcome: Outcome) -> Array:
        """Repeat the screen and the clustering in inner folds. The autoencoder does not see survival, so is reused."""
        out_of_fold = np.full((len(data), 2), np.nan)
        if len(self.medoids_) < 2:
            return out_of_fold
        rows = one_per_donor(data.donors, outcome.known)
        latent = Data({}, data.donors, derived={LATENT: data.derived[LATENT]})
        for fold, (train, test) in enumerate(inner_folds(data.donors[rows], outcome.strata[rows], INNER_FOLDS, 0)):
            training_data = latent.take(rows[train])
            training_outcome = outcome.take(rows[train])
            if not training_outcome.varies:
                continue
            step = RiskGroups(self.alpha, self.groups, self.weighted, self.shortlist).fit(
                training_data, training_outcome
            )
            hazards = relative_hazards(training_outcome, step.transform(training_data).derived[MEMBERS])
            out_of_fold[rows[test], 0] = fold
            out_of_fold[rows[test], 1] = step.transform(latent.take(rows[test])).derived[MEMBERS] @ np.log(hazards)
        return out_of_fold

    def transform(self, data: Data) -> Data:
        nearest = _nearest(self._points(data), self.medoids_)
        return replace(data, derived=data.derived | {MEMBERS: np.eye(len(self.medoids_))[nearest]})

    def exhibits(self, data: Data) -> dict[str, Any]:
        return {"indices": self.indices_, "latent": self._points(data)}

    def _points(self, data: Data) -> Array:
        return data.derived[LATENT][:, self.columns_] * self.weights_
