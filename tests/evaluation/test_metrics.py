from dataclasses import replace

import numpy as np
import pytest
from building import classes, numbers, survival
from scipy.stats import binomtest
from sklearn import metrics as sk
from sksurv.metrics import concordance_index_censored, integrated_brier_score
from sksurv.util import Surv

from omicast.evaluation.bootstrap import estimates
from omicast.evaluation.metrics import weighted_metrics
from omicast.evaluation.predictions import Predictions
from omicast.report.class_figures import RATES, mean_roc

TIMES = np.arange(1.0, 40)


def gathered(outcome, values, folds=None, repeats=1):
    folds = np.ones(len(values), int) if folds is None else folds
    fits = []
    for repeat, fold in np.ndindex(repeats, folds.max()):
        rows = np.flatnonzero(folds == fold + 1)
        curves = np.exp(-np.exp(values[rows, None]) * TIMES / 15) if outcome.kind == "survival" else None
        prediction = {"values": values[rows], "times": TIMES, "survival": curves}
        fits.append({"rows": rows, "repeat": repeat + 1, "fold": fold + 1, "prediction": prediction})
    return Predictions.gather(outcome, fits)


def measured(predictions, weights=None):
    weights = np.ones(len(predictions.rows)) if weights is None else weights
    return {name: value[0] for name, value in weighted_metrics(predictions, predictions.rows, weights[None]).items()}


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_class_metrics_agree_with_scikit_learn_under_weights_and_ties(count, seed):
    rng = np.random.default_rng(seed)
    y, w = rng.integers(0, count, 120), rng.integers(0, 4, 120).astype(float)
    p = rng.integers(1, 6, (120, count)) + 2.0 * np.eye(count)[y]
    p /= p.sum(axis=1, keepdims=True)
    calls, each = p.argmax(axis=1), {"average": "binary" if count == 2 else "macro", "sample_weight": w}
    truth, scores = (y, p[:, 1]) if count == 2 else (np.eye(count)[y], p)
    rest = [sk.recall_score(y != k, calls != k, sample_weight=w) for k in (range(count) if count > 2 else [1])]
    assert measured(gathered(classes(y), p), w) == pytest.approx(
        {
            "accuracy": sk.accuracy_score(y, calls, sample_weight=w),
            "balanced_accuracy": sk.balanced_accuracy_score(y, calls, sample_weight=w),
            "auc": sk.roc_auc_score(truth, scores, sample_weight=w),
            "pr_auc": sk.average_precision_score(truth, scores, sample_weight=w),
            "f1": sk.f1_score(y, calls, **each),
            "f1_macro": sk.f1_score(y, calls, average="macro", sample_weight=w),
            "f1_weighted": sk.f1_score(y, calls, average="weighted", sample_weight=w),
            "precision": sk.precision_score(y, calls, **each),
            "recall": sk.recall_score(y, calls, **each),
            "specificity": np.mean(rest),
            "mcc": sk.matthews_corrcoef(y, calls, sample_weight=w),
            "kappa": sk.cohen_kappa_score(y, calls, sample_weight=w),
            "brier": sk.brier_score_loss(y, scores, sample_weight=w),
        }
    )


@pytest.mark.parametrize("seed", range(4))
def test_number_metrics_agree_with_scikit_learn_on_a_resample(seed):
    rng = np.random.default_rng(seed)
    y, w = rng.normal(1e4, 5, 50), rng.integers(0, 3, 50)
    p = y + rng.normal(0, 3, 50)
    drawn = np.repeat(y, w), np.repeat(p, w)
    expected = {"r2": sk.r2_score(*drawn), "rmse": sk.root_mean_squared_error(*drawn)}
    expected |= {"mae": sk.mean_absolute_error(*drawn), "medae": sk.median_absolute_error(*drawn)}
    assert measured(gathered(numbers(y), p), w.astype(float)) == pytest.approx(expected)


@pytest.mark.parametrize("count", [80, 700])
def test_survival_metrics_agree_with_scikit_survival(count):
    rng = np.random.default_rng(0)
    risks = rng.normal(size=count).round(1)
    times, events = np.ceil(rng.exponential(15 * np.exp(-risks))), rng.random(count) < 0.7
    predictions, truth = gathered(survival(times, events), risks), Surv.from_arrays(events, times)
    assert measured(predictions) == pytest.approx(
        {
            "c_index": concordance_index_censored(events, times, risks)[0],
            "ibs": integrated_brier_score(truth, truth, predictions.curves, predictions.grid),
        }
    )


def test_ranking_is_within_folds_so_chance_scores_a_half_where_pooling_would_not():
    y, folds = np.array([0] * 9 + [1] * 3 + [0] * 2 + [1] * 10), np.repeat([1, 2], 12)
    prior = np.where(folds == 1, 10 / 12, 3 / 12)
    assert sk.roc_auc_score(y, prior) < 0.3
    assert measured(gathered(classes(y), np.column_stack([1 - prior, prior]), folds))["auc"] == 0.5


def test_folds_weigh_by_their_pairs_and_the_drawn_roc_has_that_area():
    rng = np.random.default_rng(0)
    y, folds = rng.integers(0, 2, 130), np.repeat([1, 2], [30, 100])
    p = rng.random(130) * 0.5 + 0.4 * y * (folds == 1)
    own = [(sk.roc_auc_score(y[folds == k], p[folds == k]), np.bincount(y[folds == k]).prod()) for k in (1, 2)]
    predictions = gathered(classes(y), np.column_stack([1 - p, p]), folds)
    expected = np.average([auc for auc, _ in own], weights=[pairs for _, pairs in own])
    assert measured(predictions)["auc"] == pytest.approx(expected)
    assert np.trapezoid(mean_roc(predictions, 1), RATES) == pytest.approx(expected, abs=0.003)


def test_more_samples_of_the_same_donors_or_more_repeats_do_not_narrow_an_interval():
    rng = np.random.default_rng(0)
    risks, times, events = rng.normal(size=60), rng.exponential(10, 60), rng.random(60) < 0.7
    outcome, rows = survival(times, events), np.repeat(np.arange(60), rng.integers(1, 5, 60))
    once = estimates(gathered(outcome, risks), np.arange(60), 0)["c_index"]
    for predictions, donors in (
        (gathered(outcome.take(rows), risks[rows]), rows),
        (gathered(outcome, risks, repeats=4), np.arange(60)),
    ):
        again = estimates(predictions, donors, 0)["c_index"]
        assert (again.value, *again.draws) == pytest.approx((once.value, *once.draws))
        assert np.ptp(again.interval) >= np.ptp(once.interval) - 1e-9


def test_an_interval_over_several_splits_has_twice_the_variance():
    rng = np.random.default_rng(0)
    outcome, values = numbers(rng.normal(size=400)), rng.normal(size=400)
    one, several = (estimates(gathered(outcome, values, repeats=n), np.arange(400), 0)["mae"] for n in (1, 2))
    assert np.ptp(several.interval) / np.ptp(one.interval) == pytest.approx(2**0.5, abs=0.1)


def test_intervals_cover_the_true_auc_about_95_times_in_100():
    rng, y, covered = np.random.default_rng(0), np.arange(100) % 2, 0
    for _ in range(200):
        p = 1 / (1 + np.exp(-rng.normal(y, 1)))
        low, high = estimates(gathered(classes(y), np.column_stack([1 - p, p])), np.arange(100), 0, 300)["auc"].interval
        covered += low < 0.7602 < high
    assert 180 <= covered <= 197


def test_a_metric_that_the_samples_do_not_define_is_left_out():
    cases_only = replace(classes([1, 1, 1, np.nan]), classes=("A", "B"))
    found = estimates(gathered(cases_only, np.array([[0.1, 0.9]] * 3 + [[0.9, 0.1]])), np.arange(4), 0)
    assert {"auc", "specificity", "balanced_accuracy", "mcc"}.isdisjoint(found)
    assert (found["accuracy"].value, found["recall"].value) == (1, 1)


def test_a_perfect_score_on_few_samples_has_the_exact_binomial_limit():
    y = np.repeat([0, 1], [15, 8])
    found = estimates(gathered(classes(y), np.eye(2)[y]), np.arange(23), 0, 200)
    exact = {count: binomtest(count, count).proportion_ci().low for count in (8, 15, 23)}
    lows = [found[name].interval[0] for name in ("recall", "specificity", "accuracy", "auc")]
    assert lows == pytest.approx([exact[8], exact[15], exact[23], (1 + exact[8]) / 2])
