"""Chooses each member's penalty, and the members' weights for each set of layers that a sample may have."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
from scipy.optimize import minimize_scalar

from omicast.arrays import Array
from omicast.methods.stack.joint import JOINT
from omicast.methods.stack.judge import Judge
from omicast.steps.covariates import BESIDE

MAX_PATTERNS = 30
PENALTY = 20.0
"""On the squared weights of members that are each calibrated. It shares weight among members that agree."""
JOINT_SHARE, JOINT_SHARE_DEVIATION = 0.4, 0.12
"""A prior. The weights of the other members were fitted to these same samples, which so undervalue the joint model."""


class Blender:
    def __init__(self, unseen: Mapping[tuple[str, str], Array], judge: Judge) -> None:
        """`unseen` has candidates by samples by outputs, for each layer and name of a member."""
        self.judge, self.owners = judge, np.array([layer for layer, _ in unseen], np.str_)
        self.is_joint = np.array([name == JOINT for _, name in unseen], bool)
        parts = [scores for (_, name), scores in unseen.items() if name == JOINT]
        together = judge.best(np.sum(parts, axis=0)) if parts else (0.0, 0, 0.0)
        best = [together if name == JOINT else judge.best(scores) for (_, name), scores in unseen.items()]
        self.losses, self.candidates, self.slopes = np.array(best).reshape(-1, 3).T
        self.scores = np.zeros((len(unseen), judge.count, len(judge.base)))
        for own, scores, candidate in zip(self.scores, unseen.values(), self.candidates, strict=True):
            own += scores[int(candidate)]
        self.mixings = np.tile(np.eye(len(judge.base)), (len(unseen), 1, 1))
        if len(judge.base) > 2:
            weights, base = self.blend(np.unique(self.owners))
            self.mixings[self.owners != BESIDE] = judge.mixing(np.tensordot(weights, self.scores, 1) + base)
            self.scores = self.scores @ self.mixings

    def select_scores(self, unseen: Mapping[tuple[str, str], Array], rows: Array) -> Array:
        """Return the equivalent of `self.scores` for `rows` of `unseen`, which the blender need not have seen."""
        selected = np.zeros((len(unseen), len(rows), len(self.judge.base)))
        for index, scores in enumerate(unseen.values()):
            selected[index] = scores[int(self.candidates[index]), rows]
        return selected @ self.mixings

    def blend(self, layers: Array) -> tuple[Array, Array]:
        """Every member's weight, and offsets, for a sample that has these layers."""
        judge, reads, weights = self.judge, np.isin(self.owners, layers), np.zeros(len(self.owners))
        single, joint = reads & ~self.is_joint, reads & self.is_joint
        precision = judge.precision(self.losses[single].min(initial=judge.count))
        weights[single], base = judge.weigh(self.scores[single] * self.slopes[single, None, None], PENALTY, precision)
        weights *= self.slopes
        if joint.any():
            summed = self.scores[joint].sum(axis=0, keepdims=True)
            slope = judge.best(summed)[2]
            scale, joint_base = judge.weigh(slope * summed, 1.0, precision)
            # The joint model stands in for the members of the layers that it reads, and for no others.
            change = joint * scale * slope - weights * np.isin(self.owners, self.owners[joint])
            start, way = np.tensordot(weights, self.scores, 1) + base, np.tensordot(change, self.scores, 1)
            share = self._joint_share(start, way + joint_base - base, precision)
            weights, base = weights + share * change, base + share * (joint_base - base)
        return judge.unit * weights, judge.unit * base

    def _joint_share(self, start: Array, way: Array, precision: float) -> float:
        def objective(share: float) -> float:
            prior = ((share - JOINT_SHARE) / JOINT_SHARE_DEVIATION) ** 2 / 2
            return precision * self.judge.loss(start + share * way)[0] + prior

        return float(minimize_scalar(objective, bounds=(0, 1), method="bounded", options={"xatol": 0.005}).x)


def patterns(present: Array, is_covariates: Array) -> Array:
    """The sets of layers that training often has, and those that tell what each layer adds; fewest first."""
    one = np.eye(len(is_covariates), dtype=bool)
    usual = [row for row, _ in Counter(map(tuple, present.tolist())).most_common(MAX_PATTERNS)]
    rows = [*usual, *one, *~one, *one | is_covariates, is_covariates, np.ones(len(one), bool)]
    found = np.array(sorted({tuple(row) for row in rows}, key=lambda row: (sum(row), row)), bool)
    return found.reshape(len(found), len(one))
