import numpy as np
import pytest
from building import classes, data_of

from omicast.methods.registry import make_method
from omicast.methods.stack import conformal
from omicast.steps.base import Prediction


def predict_binary(case_probabilities):
    return Prediction(np.column_stack([1 - case_probabilities, case_probabilities]))


@pytest.fixture(scope="module")
def imbalanced_model():
    rng = np.random.default_rng(0)
    outcome = classes(rng.random(3000) < 0.12)
    data = data_of(x=rng.normal(size=(3000, 20)) + 0.3 * outcome.values[:, None])
    training_rows, test_rows = np.split(np.arange(3000), [600])
    pipeline = make_method("stack", {}).pipeline("default", data.names, 0)
    pipeline.fit(data.take(training_rows), outcome.take(training_rows))
    return pipeline, data.take(test_rows), outcome.take(test_rows)


def test_sets_cover_a_rare_class(imbalanced_model):
    pipeline, data, outcome = imbalanced_model
    columns = pipeline.predict(data).columns
    coverage_by_class = conformal.compute_class_coverage(outcome, columns["set"])
    assert coverage_by_class["A"].coverage > 0.87
    assert coverage_by_class["B"].coverage == pytest.approx(0.9, abs=0.07)
    assert columns["sure"].mean() > 0.25


def test_unlike_sample_is_never_sure(imbalanced_model):
    pipeline, data, _ = imbalanced_model
    columns = pipeline.predict(data.with_values({"x": data.matrix() - 5})).columns
    assert set(columns["unlike"]) == {"x"}
    assert set(columns["set"]) == {"A"}
    assert not columns["sure"].any()


@pytest.mark.parametrize(("donor_count", "expected"), [(0, 0), (8, 0), (9, 0.1), (19, 0.11)])
@pytest.mark.parametrize("replicate_count", [1, 5])
def test_threshold_has_the_finite_sample_correction_by_donors(donor_count, expected, replicate_count):
    donors = np.repeat(np.arange(donor_count + 50), replicate_count)
    outcome = classes(donors < donor_count)
    thresholds = conformal.threshold(predict_binary(0.1 + donors / 100), outcome, donors, 0.9)
    assert thresholds[1] == pytest.approx(expected)


def test_uncalibrated_class_is_in_every_set_and_sure_only_if_most_probable():
    prediction = predict_binary(np.array([0.0, 0.2, 0.8]))
    columns = conformal.columns(prediction, "class", np.array(["A", "B"]), np.array([0.95, 0]), np.zeros(3, bool))
    assert columns["set"].tolist() == ["A | B", "A | B", "B"]
    assert columns["sure"].tolist() == [0, 0, 1]


def test_class_coverage_matches_whole_names_and_skips_unknown_outcomes():
    outcome = classes([0, 0, 1, np.nan], ("I", "II", "III"))
    sets = np.array(["II | III", "I | II", "II", "III"])
    assert conformal.compute_class_coverage(outcome, sets) == {"I": (2, 0.5), "II": (1, 1.0)}


def test_sets_cover_a_rare_class_in_small_cohorts_of_noise():
    coverages = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        data = data_of(x=rng.normal(size=(300, 50)))
        pipeline = make_method("stack", {}).pipeline("default", data.names, 0)
        pipeline.fit(data.take(np.arange(100)), classes(np.arange(100) < 12))
        sets = pipeline.predict(data.take(np.arange(100, 300))).columns["set"]
        coverages.append(conformal.compute_class_coverage(classes(np.ones(200)), sets)["B"].coverage)
    assert np.mean(coverages) >= 0.9
