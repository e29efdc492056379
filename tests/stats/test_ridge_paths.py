import numpy as np
import pytest
from building import classes, survival
from sklearn.linear_model import LogisticRegression, Ridge
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from omicast.stats import ridge_paths
from omicast.stats.losses import loss_of
from omicast.stats.ridge_paths import Ridges, least_squares_path, likelihood_path, principal_coordinates


@pytest.fixture(params=[8, 120], ids=["tall", "wide"])
def x(request):
    values = np.random.default_rng(0).normal(size=(60, request.param))
    return values - values.mean(axis=0)


def weights_by(path, x):
    rotated, unrotate = principal_coordinates(x)
    *_, solution = path(rotated, [100.0, 5.0])
    return unrotate(solution[:-1])


def test_least_squares_agrees_with_scikit_learn(x):
    y = x[:, :2] + 3
    ours = weights_by(lambda z, penalties: least_squares_path(z, y, penalties), x)
    assert ours == pytest.approx(Ridge(alpha=5).fit(x, y).coef_.T, abs=1e-8)


@pytest.mark.parametrize("noise", [1, 0], ids=["full rank", "low rank"])
def test_the_linear_form_for_large_cohorts_predicts_as_scikit_learn_does(noise, monkeypatch):
    monkeypatch.setattr(ridge_paths, "MAX_EXACT", 100)
    rng = np.random.default_rng(0)
    values = rng.normal(size=(1000, 10)) @ rng.normal(size=(10, 900)) + noise * rng.normal(size=(1000, 900))
    y = values[:, :20].mean(axis=1, keepdims=True) + rng.normal(0, 0.5, (1000, 1))
    x, new, y, codes = values[:800].astype(np.float32), values[800:], y[:800], (y[:800, 0] > 0).astype(int)
    ours = Ridges.of(x, y).least_squares(y, [100.0])[0]
    assert (new @ ours[:-1] + ours[-1])[:, 0] == pytest.approx(Ridge(100).fit(x, y).predict(new).ravel(), abs=0.01)
    outcome = classes(codes)
    ours = Ridges.of(x, outcome.one_hot).likelihood(loss_of(outcome, np.arange(800)), 2, [200.0])[0]
    theirs = LogisticRegression(C=2 / 200, max_iter=500).fit(x, codes).decision_function(new)
    assert np.corrcoef(new @ (ours[:-1, 1] - ours[:-1, 0]), theirs)[0, 1] > 0.995


def test_a_large_sparse_matrix_of_low_rank_keeps_its_penalty(monkeypatch):
    monkeypatch.setattr(ridge_paths, "MAX_EXACT", 100)
    rng = np.random.default_rng(0)
    x, y = (rng.random((500, 600)) < 0.004).astype(np.float32), rng.normal(size=(500, 1))
    x[80:] = 0
    ours = Ridges.of(x, y).least_squares(y, [5.0])[0]
    assert ours[:-1, 0] == pytest.approx(Ridge(5).fit(x, y).coef_.ravel(), abs=1e-3)


def test_logistic_regression_agrees_with_scikit_learn(x):
    codes = x[:, :3].argmax(axis=1)
    loss = loss_of(classes(codes), np.arange(60))
    ours = weights_by(lambda z, penalties: likelihood_path(z, loss, 3, penalties), x)
    assert ours == pytest.approx(LogisticRegression(C=1 / 5, tol=1e-9).fit(x, codes).coef_.T, abs=1e-3)


def test_cox_regression_agrees_with_scikit_survival(x):
    rng = np.random.default_rng(1)
    times, events = np.ceil(rng.exponential(10 * np.exp(-x[:, 0]))), rng.random(60) < 0.7
    loss = loss_of(survival(times, events), np.arange(60))
    ours = weights_by(lambda z, penalties: likelihood_path(z, loss, 1, penalties), x)
    theirs = CoxPHSurvivalAnalysis(alpha=5).fit(x, Surv.from_arrays(events, times)).coef_
    assert ours[:, 0] == pytest.approx(theirs, abs=1e-3)


def test_a_donor_with_three_samples_counts_once_in_the_cox_loss():
    times, events, risks = np.array([1.0, 2, 3, 4]), np.array([1, 0, 1, 1]), np.array([[0.3], [0.1], [-1], [0.5]])
    rows = np.array([0, 0, 0, 1, 2, 3])
    once = loss_of(survival(times, events), np.arange(4))(risks)[0]
    assert loss_of(survival(times[rows], events[rows]), rows)(risks[rows])[0] == pytest.approx(once)
