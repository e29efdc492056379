from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import BayesianRidge, LinearRegression

from omicast.stats import nuisance_regression
from omicast.stats.conditional_test import compute_covariance_statistic, compute_joint_tests
from omicast.stats.heterogeneity import compute_interval_factor
from omicast.stats.nuisance_basis import Variable
from omicast.stats.nuisance_regression import NuisanceRegression


def compute_statistic(targets, scores, variables=(), donors=None, strata=None):
    donors = np.arange(len(targets)) if donors is None else donors
    strata = np.zeros(len(targets)) if strata is None else strata
    return compute_covariance_statistic(targets[:, None], scores[:, None], donors, strata, variables)


def compute_z(*arguments, **options):
    statistic = compute_statistic(*arguments, **options)
    return statistic.correlation / statistic.standard_error


def test_correlation_within_strata_matches_least_squares_residuals():
    rng = np.random.default_rng(0)
    strata = rng.integers(4, size=80)
    shared, first, second = rng.standard_normal((3, 80))
    values = np.column_stack([first, second]) + (shared + strata)[:, None]
    indicators = np.eye(4)[strata]
    residuals = values - LinearRegression().fit(indicators, values).predict(indicators)
    expected = stats.pearsonr(*residuals.T).statistic
    assert compute_statistic(*values.T, strata=strata).correlation == pytest.approx(expected, abs=1e-5)


def test_block_variance_matches_bayesian_ridge(monkeypatch):
    monkeypatch.setattr(nuisance_regression, "SPARSITY", 0)
    monkeypatch.setattr(nuisance_regression, "TOLERANCE", 1e-6)
    rng = np.random.default_rng(0)
    block = rng.standard_normal((300, 20))
    targets = block @ rng.normal(0, 0.3, 20) + rng.standard_normal(300)
    reference = BayesianRidge(tol=1e-9).fit(block, targets)
    fit = NuisanceRegression(np.ones((300, 1)), [block], np.ones(300)).fit_variances(targets[:, None])
    assert fit.variances[0] == pytest.approx(reference.alpha_ / reference.lambda_, rel=0.01)


def test_p_value_matches_exact_sign_flip_test():
    rng = np.random.default_rng(1)
    targets = rng.standard_normal(13)
    statistic = compute_statistic(targets, targets + 1.2 * rng.standard_normal(13))
    statistic = replace(statistic, correlation=statistic.donor_terms.sum(), standard_error=1.0)
    exact = stats.permutation_test([statistic.donor_terms], np.sum, permutation_type="samples", n_resamples=np.inf)
    assert compute_joint_tests([statistic], 1.0, 0)[0].p_value == pytest.approx(exact.pvalue, rel=0.2)


def test_independent_models_get_sidak_adjustment_and_identical_models_none():
    rng = np.random.default_rng(0)
    targets = rng.standard_normal(2000)
    statistics = [compute_statistic(targets, rng.standard_normal(2000)) for _ in range(5)]
    statistics[0] = replace(statistics[0], correlation=2.2 * statistics[0].standard_error)
    assert compute_joint_tests(statistics[:1] * 5, 1.0, 0)[0].p_value == pytest.approx(
        2 * stats.norm.sf(2.2), abs=0.004
    )
    expected = 2 * (1 - stats.norm.cdf(2.2) ** 5)
    assert compute_joint_tests(statistics, 1.0, 0)[0].p_value == pytest.approx(expected, abs=0.015)


CONFOUNDING_FUNCTIONS = {
    "curve": lambda age, dose, site: np.square(age),
    "step": lambda age, dose, site: 2.0 * (age > 0.3),
    "product": lambda age, dose, site: age * dose,
    "levels": lambda age, dose, site: 2 * np.sin(2.0 * site),
    "step_by_level": lambda age, dose, site: 2.0 * ((age > -0.2) ^ (site == 0)),
}


@pytest.mark.parametrize("shape", CONFOUNDING_FUNCTIONS)
def test_confounding_is_removed_and_signal_is_kept(shape):
    null_statistics = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        age, dose, target_noise, score_noise = rng.standard_normal((4, 250))
        site = rng.integers(3, size=250)
        variables = [Variable("age", age), Variable("dose", dose), Variable("site", site.astype(str))]
        confounding = CONFOUNDING_FUNCTIONS[shape](age, dose, site)
        targets = confounding + target_noise
        assert compute_z(targets, confounding + score_noise) > 3
        null_statistics.append(compute_z(targets, confounding + score_noise, variables))
    assert abs(np.mean(null_statistics)) < 1.2
    assert compute_z(targets, confounding + score_noise + 0.7 * target_noise, variables) > 4


def test_outcome_that_is_a_function_of_a_variable_is_not_tested():
    batches = np.arange(60) % 2
    scores = batches + np.random.default_rng(0).normal(0, 0.01, 60)
    statistic = compute_statistic(batches.astype(float), scores, [Variable("batch", batches.astype(str))])
    assert statistic.explained_fraction > 0.99
    assert compute_joint_tests([statistic], 1.0, 0)[0].p_value == 1


def test_copies_of_a_donor_add_no_evidence():
    rng = np.random.default_rng(0)
    targets = rng.standard_normal(40)
    scores = targets + rng.normal(0, 2, 40)
    donors = np.repeat(np.arange(40), 5)
    assert compute_z(targets[donors], scores[donors], donors=donors) == pytest.approx(compute_z(targets, scores))


def test_interval_factor_approaches_students_t_under_large_heterogeneity():
    study_means = np.random.default_rng(0).standard_normal(40)
    jackknife_values = (study_means.sum() - study_means) / 39
    half_width = 1.96 * 0.01 * compute_interval_factor(jackknife_values, 0.01**2)
    assert half_width == pytest.approx(stats.t.ppf(0.975, 39) * stats.sem(study_means), rel=0.04)
    assert compute_interval_factor(jackknife_values, 100.0) == pytest.approx(1, abs=0.05)
