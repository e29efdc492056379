"""A test of whether held-out scores predict an outcome, given other variables.

The statistic is the generalized covariance measure (Shah and Peters 2020): the sum over donors of the product of the
outcome's residual and the score's residual. Its bias is the product of the errors of the two regressions, so it stays
small unless both are wrong in the same way. The null distribution comes from flipping the sign of each donor's term.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from omicast.arrays import Array
from omicast.stats.folds import donor_weights
from omicast.stats.heterogeneity import compute_inflation_quantiles, compute_variance_ratio
from omicast.stats.nuisance_basis import Variable, build_basis_blocks
from omicast.stats.nuisance_regression import NuisanceRegression

UNDERSMOOTHING = 4.0
"""The factor on the fitted prior variances. Shrinkage that is best for prediction leaves residual confounding."""
MIN_RESIDUAL_FRACTION = 1e-3
"""With less of its variance left, the outcome or the score is a function of the variables, and nothing is tested."""
MAX_LEVERAGE = 0.9
MIN_BIN_SIZE = 20
MAX_BIN_COUNT = 10
DRAW_COUNT = 19_999
MAX_FLIPPED_DONORS = 200
"""With more donors, the sign-flip distribution is replaced by its normal limit."""


@dataclass(frozen=True)
class CovarianceStatistic:
    """The evidence that one model's scores predict one outcome."""

    donor_terms: Array
    """Shape (n_donors,), in the order of the sorted donor codes. Unit norm, or all zeros if nothing can be tested."""
    correlation: float = 0.0
    """The partial correlation of the scores with the outcome."""
    standard_error: float = 1.0
    """Of `correlation` under the null hypothesis, for independent donors."""
    explained_fraction: float = 0.0
    """The fraction of the outcome's variance that the variables explain."""
    variance_ratio: float = 0.0
    study_count: int = 0
    """With `variance_ratio`, the heterogeneity between left-out studies; 0 in any other design."""


class TestResult(NamedTuple):
    correlation: float
    low: float
    high: float
    p_value: float
    """One-sided and doubled, so that `p_value < 0.05` agrees with `low > 0`."""


def standardize_columns(values: Array) -> Array:
    """Return the columns with mean 0 and variance 1, or with zeros where they are constant."""
    centered = values - values.mean(axis=0)
    deviations = centered.std(axis=0)
    return centered / np.where(deviations > 1e-12 * np.abs(values).max(axis=0), deviations, np.inf)


def compute_covariance_statistic(
    targets: Array,
    scores: Array,
    donors: Array,
    strata: Array,
    variables: Sequence[Variable] = (),
    studies: Array | None = None,
    *,
    pools_variance: bool = False,
) -> CovarianceStatistic:
    """Measure the covariance of `scores` with `targets` that `strata` and `variables` do not explain.

    Parameters
    ----------
    targets, scores
        Both of shape (n_samples, n_outputs). Higher scores predict higher targets in the same column.
    donors
        Shape (n_samples,). Each donor has a total weight of 1 and is one independent observation.
    strata
        Shape (n_samples,). Only samples of one stratum are compared.
    variables
        The variables to adjust for.
    studies
        Shape (n_samples,): the left-out study of each sample, if the estimate is to hold for further studies.
    pools_variance
        Whether the targets' variance is a function of their mean, as for classes and events. It is then pooled over
        donors with similar fitted values. Otherwise a few cases, however well predicted, would be little evidence.
    """
    donor_codes = np.unique(donors, return_inverse=True)[1]
    targets = standardize_columns(targets)
    scores = standardize_columns(scores)
    weights = donor_weights(donors)
    both = np.hstack([targets, scores])
    fixed_columns = (strata[:, None] == np.unique(strata)).astype(np.float64)
    regression = NuisanceRegression(fixed_columns, build_basis_blocks(variables, both), weights)
    # Both are adjusted for whatever predicts either, as in double selection (Belloni et al. 2014).
    variances = regression.fit_variances(targets).variances + regression.fit_variances(scores).variances
    residuals, leverages = regression.compute_residuals(both, UNDERSMOOTHING * variances)
    target_residuals, score_residuals = np.hsplit(residuals, 2)

    products = (target_residuals * score_residuals).sum(axis=1)
    target_squares = np.square(target_residuals).sum(axis=1)
    score_squares = np.square(score_residuals).sum(axis=1)
    target_fraction = target_squares.sum() / max(weights @ np.square(targets).sum(axis=1), 1e-300)
    score_fraction = score_squares.sum() / max(weights @ np.square(scores).sum(axis=1), 1e-300)
    donor_terms = np.bincount(donor_codes, products)
    if min(target_fraction, score_fraction) < MIN_RESIDUAL_FRACTION or not donor_terms.any():
        return CovarianceStatistic(np.zeros(len(donor_terms)), explained_fraction=float(1 - target_fraction))

    if pools_variance:
        root_weights = regression.root_weights
        fitted_values = np.bincount(donor_codes, weights * (targets - target_residuals / root_weights)[:, 0])
        target_means = _sum_by_donor(root_weights * target_residuals, donor_codes)
        score_means = _sum_by_donor(root_weights * score_residuals, donor_codes)
        donor_terms = _pool_donor_terms(donor_terms, target_means, score_means, fitted_values)
    # The HC2 correction: fitted residuals are smaller than the errors that they stand for.
    corrected_terms = donor_terms / np.sqrt(1 - np.bincount(donor_codes, leverages).clip(0, MAX_LEVERAGE))
    normalizer = np.sqrt(target_squares.sum() * score_squares.sum())
    standard_error = float(np.linalg.norm(corrected_terms) / normalizer)
    heterogeneity = (0.0, 0)
    if studies is not None:
        jackknife_values = _compute_jackknife_correlations(products, target_squares, score_squares, studies)
        heterogeneity = compute_variance_ratio(jackknife_values, standard_error**2)
    return CovarianceStatistic(
        corrected_terms / np.linalg.norm(corrected_terms),
        float(products.sum() / normalizer),
        standard_error,
        float(1 - target_fraction),
        *heterogeneity,
    )


def _sum_by_donor(values: Array, donor_codes: Array) -> Array:
    return np.column_stack([np.bincount(donor_codes, column) for column in values.T])


def _pool_donor_terms(donor_terms: Array, target_means: Array, score_means: Array, fitted_values: Array) -> Array:
    """Return terms with the signs of `donor_terms` and the variance that permuting similar donors would give.

    `target_means` and `score_means` are each donor's mean residuals. The covariance within a donor is not pooled.
    """
    variances = np.square(donor_terms - np.vecdot(target_means, score_means))
    bin_count = int(np.clip(len(donor_terms) // MIN_BIN_SIZE, 1, MAX_BIN_COUNT))
    for members in np.array_split(np.argsort(fitted_values, kind="stable"), bin_count):
        covariance = target_means[members].T @ target_means[members] / len(members)
        variances[members] += np.vecdot(score_means[members] @ covariance, score_means[members]).clip(0)
    return np.copysign(np.sqrt(variances), donor_terms)


def _compute_jackknife_correlations(
    products: Array, target_squares: Array, score_squares: Array, studies: Array
) -> Array:
    """Return the correlation without each study whose outcome varies."""
    study_codes = np.unique(studies, return_inverse=True)[1]
    sums = np.array([np.bincount(study_codes, values) for values in (products, target_squares, score_squares)])
    is_informative = sums[1] > MIN_RESIDUAL_FRACTION * sums[1].mean()
    remainders = sums.sum(axis=1, keepdims=True) - sums[:, is_informative]
    return remainders[0] / np.sqrt((remainders[1] * remainders[2]).clip(1e-300))


def compute_joint_tests(statistics: Sequence[CovarianceStatistic], error_factor: float, seed: int) -> list[TestResult]:
    """Test several models that were scored on the same donors. The results hold for all of them at once (max-T).

    `error_factor` multiplies the standard errors, for the dependence between folds that share training samples.
    """
    rng = np.random.default_rng([seed, 3])
    donor_terms = np.column_stack([statistic.donor_terms for statistic in statistics])
    if len(donor_terms) <= MAX_FLIPPED_DONORS:
        null_draws = (2 * rng.integers(2, size=(DRAW_COUNT, len(donor_terms)), dtype=np.int8) - 1) @ donor_terms
    else:
        null_draws = rng.standard_normal((DRAW_COUNT, len(statistics))) @ np.linalg.qr(donor_terms, mode="r")
    probabilities = rng.random(DRAW_COUNT)
    for column, statistic in zip(null_draws.T, statistics, strict=True):
        column *= compute_inflation_quantiles(statistic.variance_ratio, statistic.study_count, probabilities)
    null_maxima = error_factor * null_draws.max(axis=1)
    critical_value = float(np.quantile(null_maxima, 0.975))
    results = []
    for statistic in statistics:
        if not statistic.donor_terms.any():
            results.append(TestResult(np.nan, np.nan, np.nan, 1.0))
            continue
        exceedance_count = np.count_nonzero(null_maxima >= statistic.correlation / statistic.standard_error - 1e-9)
        margin = critical_value * statistic.standard_error
        low = max(statistic.correlation - margin, -1.0)
        high = min(statistic.correlation + margin, 1.0)
        p_value = min(2 * (1 + int(exceedance_count)) / (1 + DRAW_COUNT), 1.0)
        results.append(TestResult(statistic.correlation, low, high, p_value))
    return results
