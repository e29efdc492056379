from dataclasses import replace

import numpy as np
import pytest
from building import data_of, survival
from scipy.stats import rankdata

from omicast.methods.imodern import risk
from omicast.methods.imodern.groups import RiskGroups
from omicast.methods.imodern.latent import LATENT
from omicast.methods.imodern.risk import GroupRisk
from omicast.steps.pipeline import Pipeline
from omicast.steps.ridge import Ridge


def simulate_cohort(seed, effect, sample_count):
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, 2, sample_count)
    latent = rng.normal(size=(sample_count, 100))
    latent[:, :10] += 2 * effect * groups[:, None]
    outcome = survival(rng.exponential(np.exp(-effect * groups)), rng.random(sample_count) < 0.8)
    return replace(data_of(x=latent), derived={LATENT: latent}), outcome


def fit_pipeline(seed, effect, sample_count=150):
    return Pipeline([RiskGroups()], GroupRisk(Ridge())).fit(*simulate_cohort(seed, effect, sample_count))


def fit_group_risk(seed, effect, sample_count=150):
    return fit_pipeline(seed, effect, sample_count).learner


def measure_curve_spread(learner):
    return np.ptp(learner.curves_, axis=0).max()


def test_groups_found_in_noise_have_nearly_the_same_curve():
    learners = [fit_group_risk(seed, effect=0) for seed in range(6)]
    assert all(len(learner.hazards_) > 1 for learner in learners)
    assert np.mean([measure_curve_spread(learner) for learner in learners]) < 0.06


def test_planted_groups_keep_their_curves():
    # The true curves, with a hazard ratio of exp(1.5), are at most 0.5 apart.
    assert measure_curve_spread(fit_group_risk(0, effect=1.5)) == pytest.approx(0.5, abs=0.12)


def test_risk_on_noise_is_near_one_and_keeps_the_order_of_patients(monkeypatch):
    data, _ = simulate_cohort(100, effect=0, sample_count=300)
    shrunk_risks = np.array([fit_pipeline(seed, effect=0).predict(data).values for seed in range(6)])
    monkeypatch.setattr(risk, "MIN_RISK_WEIGHT", 1.0)
    unshrunk_risks = np.array([fit_pipeline(seed, effect=0).predict(data).values for seed in range(6)])
    np.testing.assert_array_equal(rankdata(shrunk_risks, axis=1), rankdata(unshrunk_risks, axis=1))
    assert np.ptp(np.log(unshrunk_risks), axis=1).mean() > 0.5
    assert np.ptp(np.log(shrunk_risks), axis=1).mean() < 0.15


def test_planted_groups_keep_their_hazard_ratio():
    hazards = fit_group_risk(0, effect=1.5).hazards_
    assert np.log(hazards.max() / hazards.min()) == pytest.approx(1.5, abs=0.5)


@pytest.mark.parametrize("sample_count", [6, 9, 14])
def test_small_cohort_has_finite_curves(sample_count):
    assert np.isfinite(fit_group_risk(0, effect=3, sample_count=sample_count).curves_).all()
