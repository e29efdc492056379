"""The learners that each layer gets. A member is a dict of arrays, and scores zero where it knows nothing.

A member holds several candidates, such as one per penalty, along the first axis of `weights` and `offsets`.
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from omicast.arrays import Array, at_random
from omicast.cohort.outcome import Outcome
from omicast.stats.association import squared_correlation, strongest
from omicast.stats.losses import loss_of, regression_targets
from omicast.stats.ridge_paths import Ridges, least_squares_path
from omicast.stats.trees import bin_features, grow_tree
from omicast.steps.forest import pruned, reached

type Member = dict[str, Array]

PENALTIES = np.logspace(2, -2, 9)
"""For features whose variances sum to 1."""
LEADERS = (1, 3, 10, 30)
KERNEL_FEATURES, LANDMARKS = 2000, 1000
JITTER = 2e-3
"""More than single precision can take from a kernel's least eigenvalue, which is zero where samples are alike."""
FOREST_FEATURES, TREES, SMALLEST_SPLIT = 100, 60, 10


def fit_members(x: Array, outcome: Outcome, donors: Array, seed: int) -> dict[str, Member]:
    targets = centred_targets(outcome, donors)
    relevance = squared_correlation(x, targets) + np.float32(1e-9)
    relevance /= relevance.max()
    everything, scales = np.arange(x.shape[1]), _scales(x, np.ones_like(relevance))
    ridges = Ridges.of(x * scales, targets)
    members = {
        "ridge": solved(everything, ridges.least_squares(targets, PENALTIES), scales),
        "weighted": _weighted(x, targets, relevance**3),
        "leaders": _leaders(x, targets, relevance),
        "kernel": _kernel(x, targets, relevance),
        "forest": _forest(x, targets, relevance, seed),
    }
    if outcome.kind != "number":
        members["likelihood"] = solved(everything, likelihood_solutions(ridges, outcome, donors), scales)
    return members


def centred_targets(outcome: Outcome, donors: Array) -> Array:
    targets = regression_targets(outcome, donors)
    return (targets - targets.mean(axis=0)).astype(np.float32)


def likelihood_solutions(ridges: Ridges, outcome: Outcome, donors: Array) -> Array:
    """Logistic or Cox regression, with scores about zero: the blend has the intercepts."""
    solutions = ridges.likelihood(loss_of(outcome, donors), max(len(outcome.classes), 1), PENALTIES[2:8] / 10)
    solutions[:, -1] = -ridges.centre @ solutions[:, :-1]
    return solutions


def member_scores(member: Member, x: Array) -> Array:
    """Candidates by samples by outputs."""
    x = x if len(member["columns"]) == x.shape[1] else x.take(member["columns"], axis=1)
    if "roots" in member:
        return member["value"][reached(x, member)].mean(axis=1)[None]
    if "landmarks" in member:
        x = similarities(x * member["scales"], member["landmarks"])
    return np.tensordot(x, member["weights"], (1, 1)).transpose(1, 0, 2) + member["offsets"][:, None]


def with_candidate(member: Member, candidate: int, mixing: Array) -> Member:
    """With that candidate alone, and with its scores multiplied by the matrix `mixing`."""
    if "roots" in member:
        return member | {"value": member["value"] @ mixing}
    return member | {key: member[key][[candidate]] @ mixing.astype(np.float32) for key in ("weights", "offsets")}


def solved(columns: Array, solutions: Array, scales: Array) -> Member:
    return {"columns": columns, "weights": solutions[:, :-1] * scales[:, None], "offsets": solutions[:, -1]}


def _scales(x: Array, shares: Array) -> Array:
    return np.sqrt(shares / max(float(shares @ x.var(axis=0)), 1e-9))


def _weighted(x: Array, targets: Array, shares: Array) -> Member:
    """Each feature's prior variance is its share."""
    columns = np.flatnonzero(shares > 1e-3)
    x = x.take(columns, axis=1)
    scales = _scales(x, shares[columns])
    return solved(columns, Ridges.of(x * scales, targets).least_squares(targets, PENALTIES), scales)


def _leaders(x: Array, targets: Array, relevance: Array) -> Member:
    columns = strongest(relevance, LEADERS[-1])
    solutions = np.zeros((len(LEADERS), len(columns) + 1, targets.shape[1]), np.float32)
    for solution, count in zip(solutions, LEADERS, strict=True):
        own = strongest(relevance[columns], count)
        solution[[*own, -1]] = next(least_squares_path(x[:, columns[own]], targets, [len(x) / 4]))
    return solved(columns, solutions, np.ones(len(columns), np.float32))


def _kernel(x: Array, targets: Array, relevance: Array) -> Member:
    """Gaussian kernel ridge regression; by Nyström's approximation where there are more samples than landmarks."""
    columns = strongest(relevance, KERNEL_FEATURES)
    scales = _scales(x[:, columns], relevance[columns])
    x = x[:, columns] * scales
    landmarks = np.ascontiguousarray(at_random(x, LANDMARKS))
    among = similarities(landmarks, landmarks)
    factor = cholesky(among + JITTER * np.eye(len(among)))
    whitening = solve_triangular(factor, np.eye(len(among))).astype(np.float32)
    mapped = (among if len(x) == len(among) else similarities(x, landmarks)) @ whitening
    penalties = PENALTIES * max(float(mapped.var(axis=0).sum()), 1e-6)
    solutions = Ridges.of(mapped, targets).least_squares(targets, penalties)
    fitted = {"weights": whitening @ solutions[:, :-1], "offsets": solutions[:, -1]}
    return fitted | {"columns": columns, "scales": scales, "landmarks": landmarks}


def similarities(x: Array, landmarks: Array) -> Array:
    lengths = [np.einsum("ij,ij->i", one, one) for one in (x, landmarks)]
    return np.exp(x @ landmarks.T - (lengths[0][:, None] + lengths[1]) / 2)


def _forest(x: Array, targets: Array, relevance: Array, seed: int) -> Member:
    columns, rng = strongest(relevance, FOREST_FEATURES), np.random.default_rng(seed)
    (codes, edges), tries = bin_features(x[:, columns]), int(np.ceil(1.5 * np.sqrt(len(columns))))
    bags = rng.multinomial(len(x), np.full(len(x), 1 / len(x)), TREES).astype(np.float64)
    smallest = max(SMALLEST_SPLIT, len(x) // 100)
    trees = [grow_tree(codes, targets.astype(np.float64), bag, tries, smallest, at) for at, bag in enumerate(bags)]
    return pruned(trees, edges, smallest) | {"columns": columns}
