"""A ridge regression on covariates that adds curves and interactions where inner folds show that they predict."""

from dataclasses import dataclass, field

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.stats.folds import tuning_folds
from omicast.steps.ridge import INNER_FOLDS, Ridge, compute_validation_error

KNOTS = np.array([-1.2, -0.4, 0.4, 1.2])
"""In standard deviations, so that the saved model retains no training value."""
MAX_ABSOLUTE_VALUE = 3.0
"""Nonlinear terms are constant beyond this many standard deviations, so that they do not extrapolate."""
MIN_LEVELS_FOR_CURVE = 4
MAX_PRODUCT_COUNT = 200
MIN_LOG_LIKELIHOOD_GAIN = 2.0


@dataclass(kw_only=True)
class CovariateRegression(Ridge):
    """Expects standardized covariates."""

    name = "covariate_regression"
    curve_columns_: Array = field(default_factory=lambda: np.empty(0, np.int64))
    product_columns_: Array = field(default_factory=lambda: np.empty((0, 2), np.int64))

    def learn(self, x: Array, outcome: Outcome, donors: Array) -> Array:
        level_counts = np.array([len(np.unique(column)) for column in x.T], np.int64)
        curve_columns = np.flatnonzero(level_counts >= MIN_LEVELS_FOR_CURVE)
        # Two indicators of one covariate are never both above their means, and have no interaction.
        is_above_mean = (x > 0).astype(np.float32)
        overlaps = np.triu(is_above_mean.T @ is_above_mean, 1)
        commonest_pairs = np.argsort(-overlaps[overlaps > 0], kind="stable")[:MAX_PRODUCT_COUNT]
        product_columns = np.argwhere(overlaps > 0)[np.sort(commonest_pairs)]
        self.curve_columns_ = curve_columns[:0]
        self.product_columns_ = product_columns[:0]
        linear_scores = super().learn(x, outcome, donors)
        folds = tuning_folds(donors, outcome, INNER_FOLDS, self.seed)
        if not folds or not (len(curve_columns) or len(product_columns)):
            return linear_scores

        nonlinear = Ridge(seed=self.seed)
        nonlinear_scores = nonlinear.learn(expand_columns(x, curve_columns, product_columns), outcome, donors)
        linear_error = compute_validation_error(linear_scores, outcome, donors, folds)
        nonlinear_error = compute_validation_error(nonlinear_scores, outcome, donors, folds)
        gain = linear_error - nonlinear_error
        if outcome.kind == "number":
            gain *= sum(len(test) for _, test in folds) / max(2 * linear_error, 1e-300)
        if gain < MIN_LOG_LIKELIHOOD_GAIN:
            return linear_scores
        self.curve_columns_ = curve_columns
        self.product_columns_ = product_columns
        self.fit_ = nonlinear.fit_
        self.penalty_ = nonlinear.penalty_
        self.weights_ = nonlinear.weights_
        self.intercepts_ = nonlinear.intercepts_
        return nonlinear_scores

    def scores(self, x: Array) -> Array:
        return super().scores(expand_columns(x, self.curve_columns_, self.product_columns_))

    def importance(self, data: Data, outcome: Outcome) -> Array:
        """Return, for each covariate, the Euclidean norm of the coefficients of its terms."""
        squares = np.square(super().importance(data, outcome))
        column_count = data.matrix().shape[1]
        curve_owners = np.repeat(self.curve_columns_, len(KNOTS) + 1)
        owners = np.concatenate([np.arange(column_count), curve_owners, *self.product_columns_.T])
        product_squares = squares[column_count + len(curve_owners) :]
        return np.sqrt(np.bincount(owners, np.append(squares, product_squares), column_count))


def expand_columns(x: Array, curve_columns: Array, product_columns: Array) -> Array:
    """Return `x`, then a square and a sigmoid per knot for each of `curve_columns`, then the products of pairs."""
    clipped = x.clip(-MAX_ABSOLUTE_VALUE, MAX_ABSOLUTE_VALUE)
    terms = [x]
    for column in clipped.T[curve_columns]:
        terms += [(np.square(column[:, None]) - 1) / np.sqrt(2), np.tanh(3 * (column[:, None] - KNOTS))]
    terms.append(clipped[:, product_columns[:, 0]] * clipped[:, product_columns[:, 1]])
    return np.hstack(terms)
