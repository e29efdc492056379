from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from omicast.evaluation.bootstrap import Estimate
from omicast.evaluation.verdict import best, contrasts, optimism

rng = np.random.default_rng(0)
CHANCE = Estimate(0.5, np.full(20_000, 0.5))


def model(value):
    return Estimate(value, rng.normal(value, 0.05, 20_000))


def test_one_model_gets_the_normal_test_and_ten_get_sidaks():
    alone = contrasts({"a": model(0.61)}, CHANCE, "auc")["a"]
    assert (alone.p, alone.low) == pytest.approx((2 * norm.sf(2.2), 0.11 - 1.96 * 0.05), abs=0.004)
    picked = contrasts({"a": model(0.61)} | {str(k): model(0.5) for k in range(9)}, CHANCE, "auc")["a"]
    assert picked.p == pytest.approx(1 - (1 - 2 * norm.sf(2.2)) ** 10, abs=0.02)
    assert alone.better and not picked.better


def test_pairing_finds_a_small_steady_gain_and_no_gain_in_a_twin():
    baseline = model(0.7)
    steady = Estimate(0.72, baseline.draws + rng.normal(0.02, 0.004, 20_000))
    found = contrasts({"steady": steady, "twin": baseline}, replace(baseline, widen=2**0.5), "auc")
    assert found["steady"].better
    assert (found["twin"].better, found["twin"].worse, found["twin"].p) == (False, False, 1)


def test_the_best_of_equals_is_lucky_and_a_clear_winner_is_not():
    assert optimism({"a": model(0.7), "b": model(0.7)}, "auc") == pytest.approx(0.05 / np.sqrt(np.pi), abs=0.002)
    assert optimism({"a": model(0.95), "b": model(0.6)}, "auc") == pytest.approx(0, abs=0.001)


def test_a_lower_error_is_better():
    models = {"low": model(0.1), "high": model(0.4)}
    assert best(models, "ibs") == "low"
    assert contrasts(models, CHANCE, "ibs")["low"].better
