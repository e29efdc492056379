"""The stack: members of every layer, a blend for each set of layers that a sample may have, and what it explains."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data, Layer
from omicast.cohort.outcome import Outcome
from omicast.methods.stack import conformal
from omicast.methods.stack.blend import Blender, patterns
from omicast.methods.stack.drivers import add_parts, in_words
from omicast.methods.stack.folds import stack_folds
from omicast.methods.stack.joint import JOINT, fit_joint
from omicast.methods.stack.judge import Judge
from omicast.methods.stack.members import Member, fit_members, member_scores, with_candidate
from omicast.methods.stack.novelty import Novelty
from omicast.stats.association import squared_correlation, strongest
from omicast.stats.losses import regression_targets
from omicast.steps.base import Labelled, NestedLearner, Prediction, Trial
from omicast.steps.covariates import BESIDE
from omicast.steps.forest import Forest
from omicast.steps.scoring_learner import Calibrated

MIN_SAMPLES = 4
CLIP = 5.0
"""In deviations. A wilder value says no more than this one does."""
MASKED = 15


@dataclass(kw_only=True)
class Stacking(Calibrated, NestedLearner):
    name = "stack"
    any_layer = True
    coverage: float = 0.9
    layers_: list[str] = field(default_factory=list)
    members_: list[dict[str, Any]] = field(default_factory=list)
    """Each with its `layer` and `name`, its chosen `candidate` and, once fitted, its `state`."""
    patterns_: Array = field(default_factory=lambda: np.empty(0))
    """Blends by layers: the layers that each blend reads, fewest first."""
    weights_: Array = field(default_factory=lambda: np.empty(0))
    """Blends by members."""
    bases_: Array = field(default_factory=lambda: np.empty(0))
    classes_: Array = field(default_factory=lambda: np.empty(0, np.str_))
    threshold_: float | Array = 0.0
    """See `conformal.threshold`."""
    masked_: dict[str, Array] = field(default_factory=dict)
    """Per layer, the features whose part in the members that are not linear is measured."""
    novelty_: Novelty = field(default_factory=Novelty)

    def inner_splits(self, data: Data, outcome: Outcome) -> list[tuple[Array, Array]]:
        return stack_folds(data, outcome, self.seed)

    def choose(self, trials: Sequence[Trial]) -> None:
        tests = [test for _, test in trials]
        donors = np.concatenate([data.donors for data, _ in tests])
        joined: dict[str, Any] = {
            key: np.concatenate([getattr(one, key) for _, one in tests]) for key in ("values", "events")
        }
        outcome, unseen = replace(tests[0][1], **joined), self._unseen(trials)
        blender, self.layers_ = Blender(unseen, Judge(outcome, donors)), sorted({layer for layer, _ in unseen})
        self.members_ = [
            {"layer": layer, "name": name, "candidate": int(candidate), "mixing": mixing}
            for (layer, name), candidate, mixing in zip(unseen, blender.candidates, blender.mixings, strict=True)
        ]
        present, names = np.concatenate([self._present(data) for data, _ in tests]), np.array(self.layers_, np.str_)
        self.patterns_ = patterns(present, names == BESIDE)
        blends = (blender.blend(names[pattern]) for pattern in self.patterns_)
        self.weights_, self.bases_ = map(np.array, zip(*blends, strict=True))
        blended = self._blended(blender.scores, present)
        self.calibrate(blended, outcome, donors)
        # The blend has already fitted the classes, and a second fit would undo its caution.
        if outcome.kind == "class":
            self.slope_, self.offsets_, self.classes_ = 1.0, np.zeros(()), np.array(outcome.classes)
            if len(tests) > 1:
                folds = np.repeat(np.arange(len(tests)), [len(data) for data, _ in tests])
                candidates = zip(unseen.items(), blender.candidates.astype(int), strict=True)
                chosen_scores = {member: scores[[candidate]] for (member, scores), candidate in candidates}
                blended = self._cross_fit_blend(chosen_scores, outcome, donors, present, folds)
        self.threshold_ = conformal.threshold(self.from_scores(blended), outcome, donors, self.coverage)

    def _cross_fit_blend(
        self, unseen: dict[tuple[str, str], Array], outcome: Outcome, donors: Array, present: Array, folds: Array
    ) -> Array:
        """Return each inner fold's blended scores, with the slopes and weights fitted on the other folds.

        A blend overfits the few samples of a rare class, so thresholds from its own samples would not cover that class.
        """
        blended = np.empty((len(donors), len(outcome.classes)))
        pattern_indices = self._blends(present)
        member_layers = [self.layers_.index(layer) for layer, _ in unseen]
        for fold in np.unique(folds):
            is_training = folds != fold
            judge = Judge(outcome.take(is_training), donors[is_training])
            blender = Blender({member: scores[:, is_training] for member, scores in unseen.items()}, judge)
            for pattern_index in np.unique(pattern_indices[~is_training]):
                rows = np.flatnonzero(~is_training & (pattern_indices == pattern_index))
                weights, base = blender.blend(np.array(self.layers_, np.str_)[self.patterns_[pattern_index]])
                sample_weights = weights * present[np.ix_(rows, member_layers)]
                blended[rows] = np.einsum("sm,mso->so", sample_weights, blender.select_scores(unseen, rows)) + base
        return blended

    def _unseen(self, trials: Sequence[Trial]) -> dict[tuple[str, str], Array]:
        """Per member, candidates by the trials' samples by outputs."""
        unseen: dict[tuple[str, str], Array] = {}
        start, total = 0, sum(len(data) for _, (data, _) in trials)
        for (train, outcome), (test, _) in trials:
            values = {name: _clipped(layer) for name, layer in test.layers.items()}
            for (layer, name), member in self._fitted(train, outcome).items():
                scores = member_scores(member, values[layer]) * test.layers[layer].present[:, None]
                whole = unseen.setdefault((layer, name), np.zeros((len(scores), total, scores.shape[2])))
                whole[:, start : start + len(test)] = scores
            start += len(test)
        return unseen

    def _fitted(self, data: Data, outcome: Outcome) -> dict[tuple[str, str], Member]:
        values = {name: _clipped(layer) for name, layer in data.layers.items() if layer.present.sum() >= MIN_SAMPLES}
        members: dict[tuple[str, str], Member] = {}
        for layer, x in values.items():
            rows = np.flatnonzero(data.layers[layer].present)
            own = fit_members(x if len(rows) == len(x) else x[rows], outcome.take(rows), data.donors[rows], self.seed)
            members |= {(layer, name): member for name, member in own.items()}
        # A scan's variants were chosen for fitting these outcomes, and would draw a joint model from the other layers.
        if unchosen := {name: x for name, x in values.items() if name not in data.genotypes}:
            members |= {(layer, JOINT): part for layer, part in fit_joint(unchosen, outcome, data.donors).items()}
        return members

    def fit(self, data: Data, outcome: Outcome, tune_on: Labelled | None = None) -> Self:
        fitted = self._fitted(data, outcome)
        used = self.weights_.any(axis=0) & np.array(
            [(one["layer"], one["name"]) in fitted for one in self.members_], bool
        )
        self.members_, self.weights_ = [self.members_[at] for at in np.flatnonzero(used)], self.weights_[:, used]
        for one in self.members_:
            one["state"] = with_candidate(fitted[one["layer"], one["name"]], one["candidate"], one.pop("mixing"))
        targets = regression_targets(outcome, data.donors)
        for name, layer in data.layers.items():
            self.masked_[name] = strongest(squared_correlation(layer.values, targets), MASKED)
        self.novelty_.fit(data)
        return self

    def list_retained_values(self) -> list[str]:
        descriptions = super().list_retained_values()
        for member in self.members_:
            if member["name"] == "kernel":
                descriptions.append(
                    f"scaled features of up to 1,000 training samples in '{member['layer']}', for a kernel regression"
                )
            elif member["name"] == "forest":
                descriptions.append(Forest.keeps)
        return descriptions

    def _present(self, data: Data) -> Array:
        absent = np.zeros(len(data), bool)
        flags = [data.layers[name].present if name in data.layers else absent for name in self.layers_]
        return np.array(flags, bool).reshape(-1, len(data)).T

    def _scores(self, data: Data) -> Array:
        """Members by samples by outputs."""
        scores = np.zeros((len(self.members_), len(data), self.bases_.shape[1]))
        for name, layer in data.layers.items():
            x = _clipped(layer).astype(np.float64)
            for own, one in zip(scores, self.members_, strict=True):
                if one["layer"] == name:
                    own += member_scores(one["state"], x)[0] * layer.present[:, None]
        return scores

    def _blends(self, present: Array) -> Array:
        """Per sample, the first blend that reads all of its layers."""
        return (self.patterns_ >= present[:, None]).all(axis=2).argmax(axis=1)

    def _blended(self, scores: Array, present: Array) -> Array:
        blends, owners = self._blends(present), [self.layers_.index(one["layer"]) for one in self.members_]
        return np.einsum("sm,mso->so", self.weights_[blends] * present[:, owners], scores) + self.bases_[blends]

    def predict(self, data: Data) -> Prediction:
        blended = self._blended(self._scores(data), self._present(data))
        prediction = self.from_scores(blended)
        unlike = self.novelty_.unlike(data)
        columns = conformal.columns(prediction, self.kind_, self.classes_, self.threshold_, unlike != "")
        parts = self._contributions(data, blended)
        names = np.concatenate([np.strings.add(f"{name}:", layer.features) for name, layer in data.layers.items()])
        drivers = np.array([in_words(row, names) for row in parts], np.str_)
        return replace(prediction, columns=columns | {"unlike": unlike, "drivers": drivers})

    def _contributions(self, data: Data, blended: Array) -> Array:
        """Samples by features. A class's score is that of the predicted one against the runner-up."""
        direction = np.ones((len(data), 1))
        if blended.shape[1] > 1:
            first, second = np.eye(blended.shape[1])[np.argsort(-blended, axis=1)[:, :2].T]
            direction = first - second
        weights = self.weights_[self._blends(self._present(data))]
        parts = {name: np.zeros(layer.values.shape, np.float32) for name, layer in data.layers.items()}
        values = {name: _clipped(layer) for name, layer in data.layers.items()}
        for one, weight in zip(self.members_, weights.T, strict=True):
            name = one["layer"]
            towards = (direction * (weight * data.layers[name].present)[:, None]).astype(np.float32)
            add_parts(parts[name], one["state"], values[name], towards, self.masked_[name])
        return np.hstack(list(parts.values()))

    def importance(self, data: Data, outcome: Outcome) -> Array:
        means = np.abs(self._contributions(data, self._blended(self._scores(data), self._present(data)))).mean(axis=0)
        return np.where(means > 0, means, np.nan)

    def exhibits(self, data: Data) -> dict[str, Any]:
        """What it would have predicted without each layer, from each with the covariates, and from those alone."""
        scores, present, names = self._scores(data), self._present(data), np.array(self.layers_, np.str_)

        def given(kept: Array) -> dict[str, Any]:
            return vars(self.from_scores(self._blended(scores, present & kept)))

        return {
            "without": {name: given(names != name) for name in data.layers},
            "with_covariates": {name: given((names == name) | (names == BESIDE)) for name in data.layers},
            "covariates": given(names == BESIDE),
        }


def _clipped(layer: Layer) -> Array:
    return layer.values.clip(-CLIP, CLIP)
