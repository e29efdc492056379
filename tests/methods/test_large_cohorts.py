"""The forms that steps take in large cohorts, tried on small ones by lowering the limits."""

import numpy as np
import pytest
from building import classes, data_of, simulated, survival

from omicast.check import check_cohort
from omicast.cohort.file import load_cohort
from omicast.errors import InputError
from omicast.methods.base import Method
from omicast.methods.imodern import groups
from omicast.methods.imodern.latent import LATENT
from omicast.methods.signature_svm.sweep import Points, balanced
from omicast.simulate.studies import draw_studies
from omicast.stats import components, redeposits
from omicast.stats.folds import tuning_folds
from omicast.steps import feature_map, landmarks
from omicast.steps.fusion import LINKS, Enhancement, SimilarityFusion
from omicast.steps.ridge import Ridge


def test_inner_folds_stop_once_enough_of_every_class_is_judged():
    def count(samples, every):
        return len(tuning_folds(np.arange(samples), classes(np.arange(samples) % every == 0), 10, 0))

    assert [count(1500, 2), count(5000, 2), count(5000, 25)] == [10, 3, 5]


def test_ridge_is_calibrated_on_the_folds_that_it_ran():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(8000, 3))
    chances = 1 / (1 + np.exp(-2 * x[:, 0]))
    ridge = Ridge().fit(data_of(a=x), classes(rng.random(8000) < chances))
    assert np.abs(ridge.predict(data_of(a=x)).values[:, 1] - chances).mean() < 0.03


def test_samples_outside_the_fused_network_are_linked_as_well_as_those_in_it(monkeypatch):
    monkeypatch.setattr(landmarks, "LANDMARKS", 150)
    rng, codes = np.random.default_rng(0), np.arange(600) % 2
    data = data_of(**{name: rng.normal(size=(600, 60)) + 0.6 * codes[:, None] for name in "ab"})
    nodes, linked = landmarks.landmarks(data), SimilarityFusion().fit_transform(data, classes(codes))
    assert linked.derived[LINKS].shape == (600, 150)
    own_class = (linked.derived[LINKS] * (codes[:, None] == codes[nodes])).sum(axis=1)
    assert own_class[nodes].mean() == pytest.approx(own_class[~nodes].mean(), abs=0.03)
    enhanced = Enhancement(0.0).fit_transform(linked, classes(codes)).matrix().mean(axis=1)
    assert enhanced[codes == 1].mean() - enhanced[codes == 0].mean() > 0.15


def test_a_layer_that_few_samples_have_keeps_them_all_as_landmarks(monkeypatch):
    monkeypatch.setattr(landmarks, "LANDMARKS", 20)
    rare = np.where(np.arange(300)[:, None] < 10, 1.0, np.nan)
    chosen = landmarks.landmarks(data_of(common=np.ones((300, 1)), rare=rare))
    assert chosen[:10].all()
    assert 20 <= chosen.sum() <= 30


def test_a_map_filled_in_bands_gives_each_point_its_own_cell_near_its_exact_one(monkeypatch):
    points = np.random.default_rng(0).normal(size=(390, 2))
    exact = feature_map.to_grid(points)
    monkeypatch.setattr(feature_map, "MOST_AT_ONCE", 100)
    monkeypatch.setattr(feature_map, "BAND", 100)
    cells = feature_map.to_grid(points)
    assert len(np.unique(cells, axis=0)) == 390
    assert np.abs(cells - exact).mean() < 0.6


def test_medoids_of_a_part_give_the_groups_of_everyone(monkeypatch):
    monkeypatch.setattr(groups, "LANDMARKS", 60)
    rng, truth = np.random.default_rng(0), np.arange(600) % 3
    data, outcome = data_of(a=truth[:, None]), survival(rng.exponential(3.0**-truth), np.ones(600))
    data.derived[LATENT] = truth[:, None] + rng.normal(0, 0.1, (600, 4))
    assert (groups.RiskGroups().fit_transform(data, outcome).derived[groups.MEMBERS].argmax(axis=1) == truth).all()


@pytest.mark.parametrize(
    ("strategy", "sizes"), [("unchanged", [99, 1]), ("mean", [50, 50]), ("twice_mean", [100, 100])]
)
def test_classes_get_the_sizes_that_they_would_have_in_a_smaller_cohort(strategy, sizes):
    points = Points(np.arange(1000, dtype=np.float32)[:, None], np.repeat([0, 1], [990, 10]))
    values, codes = balanced(points, strategy, 0, most=100)
    assert np.bincount(codes).tolist() == sizes
    assert ((values[:, 0] >= 990) == codes).all()


def test_approximate_components_are_the_exact_ones(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 2)) * [4, 2] @ rng.normal(size=(2, 200)) + rng.normal(size=(300, 200))
    (points, shares), axes = components.principal_components(x, 2), components.principal_axes(x, 2, 2)
    monkeypatch.setattr(components, "MAX_EXACT", 100)
    near_points, near_shares = components.principal_components(x, 2)
    assert np.abs(near_points) == pytest.approx(np.abs(points), abs=1e-4)
    assert near_shares == pytest.approx(shares)
    assert np.square(axes.T @ components.principal_axes(x, 2, 2)).sum() > 1.98


def test_redeposited_arrays_are_still_found_among_many_samples(monkeypatch):
    monkeypatch.setattr(redeposits, "MAX_AT_ONCE", 50)
    monkeypatch.setattr(redeposits, "PART", 60)
    drawn, rng = draw_studies([{"case": 15, "control": 15}] * 8, 1500, effect=4), np.random.default_rng(0)
    values = drawn.values.copy()
    values[220] = 1.2 * (values[3] - values[:30].mean(axis=0)) + values[210:].mean(axis=0) + rng.normal(0, 0.25, 1500)
    assert redeposits.redeposited(values, drawn.studies) == [(3, 220)]


def test_a_cohort_past_a_methods_limit_is_refused_from_its_ids(tmp_path, monkeypatch):
    monkeypatch.setattr(Method, "max_samples", 50)
    with pytest.raises(InputError, match="'linear' takes at most 50 samples, and the cohort has 90"):
        check_cohort(load_cohort(simulated(tmp_path, methods=["linear"])), read_values=False)
